"""Follow a document through a plan. A method returns a fault only when the whole document is doomed.

A fatal fault is not applied to the states, so that the values after it are still judged on their merits.
"""

from typing import Any

from gateway.schema import CompiledSchema, Fault, TooCostlyError
from gateway.schema.judge import Judge, own_fault
from gateway.schema.lengths import telling_length
from gateway.schema.nodes import Node
from gateway.schema.values import KINDS

from .plan import Deaths, Link, Plan, State, blame
from .watchers import Watch, Watcher


class Checker:
    __slots__ = (
        "_failed",
        "_fatal",
        "_judge",
        "_links",
        "_next",
        "_plain",
        "_plan",
        "_root",
        "_states",
        "watchers",
    )

    def __init__(self, schema: CompiledSchema, plain_decimals: bool) -> None:
        self._plan = Plan.of(schema)
        self._root = schema.root
        self._judge = Judge(schema.library)
        self._plain = plain_decimals
        self._states: list[State] = []  # one for each unfinished value, the innermost last
        self._links: list[Link] = []
        self._next = self._plan.root
        self._failed = 0  # this many of the outermost unfinished values have failed
        self._fatal: dict[int, set[tuple[Node, ...]]] = {}  # by level, losses known to reach the root
        self.watchers: list[tuple[Node, str, Watcher]] = []  # shared with the parser

    def member(self, key: str, count: int) -> Fault | None:
        """A key has arrived in an object that already had `count` members."""
        state = self._states[-1]
        link = self._next = state.members.get(key) or state.member(key)
        if link.deaths or count in state.member_limits:
            return self._refuse(link, key, state.member_limits.get(count, ()))
        return None

    def item(self, index: int) -> Fault | None:
        """An item is about to begin."""
        state = self._states[-1]
        link = self._next = state.item(index)
        if link.deaths or index in state.item_limits:
            return self._refuse(link, index, state.item_limits.get(index, ()))
        return None

    def _refuse(self, link: Link, token: str | int, too_many: Deaths) -> Fault | None:
        forbidding = tuple((node, Fault(fault.keyword, (token,))) for node, fault in link.deaths)
        return self._kill(forbidding + too_many)

    def begin(self, kind: str) -> Fault | None:
        link = self._next
        state, deaths = link.state.openings.get(kind) or link.state.opening(kind)
        self._links.append(link)
        self._states.append(link.state if deaths else state)
        if deaths:
            fault = self._kill(deaths)
            self._states[-1] = self._plan.free if fault else state
            if fault:
                return fault
        if kind == "string":
            if state.string_watches:
                self._watch(state.string_watches)
        elif self._plain and kind == "number":
            self._watch(state.plain_decimal_watches)
        return None

    def _watch(self, watches: list[tuple[Node, Watch]]) -> None:
        self.watchers[:] = [(node, keyword, start()) for node, (keyword, start) in watches]

    def text(self, piece: str) -> tuple[int, Fault] | None:
        """More of a watched string or number. A fault comes with the index of its character."""
        hits: dict[int, list[tuple[Node, Fault]]] = {}
        for node, keyword, watcher in self.watchers:
            if (index := watcher.feed(piece)) is not None:
                hits.setdefault(index, []).append((node, Fault(keyword)))
        if not hits:
            return None
        for index in sorted(hits):
            if fault := self._kill(tuple(hit for hit in hits[index] if hit[0] in self._states[-1].live)):
                self.watchers.clear()
                return index, fault
        self.watchers[:] = [entry for entry in self.watchers if entry[0] in self._states[-1].live]
        return None

    def end(self, value: Any, size: float) -> Fault | None:
        """The innermost value is complete, in a document of `size` so far.

        At the root this may raise `TooCostlyError`.
        """
        states = self._states
        fault = None
        if len(states) > self._failed:
            deaths: Deaths = ()
            for node, judged in states[-1].finishers(KINDS[type(value)]):
                try:
                    found = self._judge.fault(node, value, size) if judged else own_fault(node, value)
                except TooCostlyError:
                    continue
                if found:
                    deaths += ((node, found),)
            if deaths:
                fault = self._kill(deaths)
            if len(states) == 1 and not fault:  # the last word
                fault = Judge(self._plan.library).fault(self._root, value, size)
        states.pop()
        if self._failed > len(states):
            self._failed = len(states)
            self._fatal.pop(len(states), None)
        self._links.pop()
        if self.watchers:
            self.watchers.clear()
        return fault

    def _kill(self, deaths: Deaths) -> Fault | None:
        if survivors := self._survivors(deaths):
            self._states[-len(survivors) :] = survivors[::-1]
            return None
        self._failed = len(self._states)
        # Of several keywords that fail at once, name one that would have been fatal alone.
        for keyword in dict.fromkeys(fault.keyword for _, fault in deaths):
            alike = tuple(death for death in deaths if death[1].keyword == keyword)
            if len(alike) == len(deaths) or not self._survivors(alike):
                return blame(*alike[0])
        return blame(*deaths[0])

    def _survivors(self, deaths: Deaths) -> list[State]:
        """The states that change, from the innermost outwards, or none if the root cannot survive."""
        dead = tuple(node for node, _ in deaths)
        changed = []
        losses = []
        for level in reversed(range(len(self._states))):
            if dead in self._fatal.get(level, ()):
                break
            state = self._states[level].without(dead)
            changed.append(state)
            if len(state.entries) == len(self._states[level].entries):
                return changed
            losses.append((level, dead))
            dead = tuple(owner for owner, child in self._links[level].owners if child not in state.live)
        for level, dead in losses:  # so that many faults deep down do not each climb to the root
            self._fatal.setdefault(level, set()).add(dead)
        return []

    def accepts(self, value: Any, size: int) -> bool:
        """Whether the next value, given whole, is so valid that following it would change nothing."""
        return self._satisfies(self._next, value, size)

    def accepted_items(self, items: list[Any], index: int, size: int) -> int:
        """How many of these items, the first of them at `index`, are accepted in that sense."""
        state = self._states[-1]
        items = items[: min((limit - index for limit in state.item_limits if limit >= index), default=None)]
        link = state.item(index)
        if index >= state.prefix_length and not link.deaths:
            verdict = self._plan.library.verdict
            if all(verdict(node, items, size, each=True) for node in link.state.entries):
                return len(items)
        for count, item in enumerate(items):
            link = state.item(index + count)
            if link.deaths or not self._satisfies(link, item, size):
                return count
        return len(items)

    def _satisfies(self, link: Link, value: Any, size: int) -> bool:
        library = self._plan.library
        for node in link.state.entries:
            verdict = library.verdict(node, value, size)
            try:
                if verdict is False or (verdict is None and Judge(library).fault(node, value)):
                    return False
            except TooCostlyError:
                return False
        return True

    def holds_so_far(self, depth: int, value: Any) -> bool:
        """Whether the unfinished value at this depth, as it stands, meets its subschemas' own keywords."""
        state = self._states[depth]
        try:
            unmet = tuple(node for node in state.live if own_fault(node, value))
        except TooCostlyError:
            return False
        return len(state.without(unmet).entries) == len(state.entries)

    def telling_length(self, path: list[str | int]) -> float:
        return telling_length(self._root, path)

    def constrains_number(self) -> bool:
        """Whether the unfinished number has anything left to satisfy."""
        return bool(self._states[-1].finishers("number"))
