"""The subschemas that can still hold for a value, as states built on first use and shared by all streams.

A state lists each live subschema once, however many branches lead to it, so no nesting multiplies work.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from gateway.schema import CompiledSchema, Fault, TooCostlyError
from gateway.schema.assertions import choices_of, excluded_by, tests_for
from gateway.schema.judge import FALSE_SCHEMA, Judge
from gateway.schema.nodes import Node, post_order
from gateway.schema.values import KINDS

from .tokens import LITERALS
from .watchers import Watch, plain_decimal_watches, string_watches

Deaths: TypeAlias = tuple[tuple[Node, Fault], ...]

DEFERRED = frozenset(("not", "if", "contains", "unevaluatedProperties", "unevaluatedItems"))


class Link(NamedTuple):
    """The way from a container's state to that of one member or item."""

    state: "State"
    owners: tuple[tuple[Node, Node], ...] = ()  # a parent subschema, and the child that it stands or falls by
    deaths: Deaths = ()  # parent subschemas that allow no such member


class _Spelled(Node):
    """One array or object of an `enum` or `const`, spelled as a schema so that its parts can fail early."""

    __slots__ = ("keyword",)

    def __init__(self, keyword: str, value: Any) -> None:
        super().__init__()
        self.bulk = 0  # not recursive, and with its infinite weight never given to the library
        self.keyword = keyword
        self.assertions = {"type": KINDS[type(value)]}
        if type(value) is dict:
            self.named["properties"] = {key: _Spelled(keyword, item) for key, item in value.items()}
            self.one["additionalProperties"] = Node(never=True)
        elif type(value) is list:
            self.many["prefixItems"] = [_Spelled(keyword, item) for item in value]
            self.one["items"] = Node(never=True)
        else:
            self.assertions = {"const": value}


def blame(node: Node, fault: Fault) -> Fault:
    """The fault in the words of the schema as it was written."""
    return Fault(node.keyword, fault.path) if isinstance(node, _Spelled) else fault


class Plan:
    def __init__(self, schema: CompiledSchema) -> None:
        self.library = schema.library
        self._room = 500 + 20 * len(schema.nodes)
        self._states: dict[tuple[Node, ...], State] = {}
        self._alternatives: dict[Node, list[list[Node]]] = {}
        self.free = self.state(())
        self.root = Link(self.state((schema.root,)))

    @staticmethod
    def of(schema: CompiledSchema) -> "Plan":
        plan: Plan | None = schema.plan
        if plan is None or plan._room <= 0:  # a full plan serves its streams, and new ones start afresh
            plan = schema.plan = Plan(schema)
        return plan

    def keep(self, cache: dict[Any, Any], key: Any, value: Any, cost: int) -> None:
        if self._room > 0:
            self._room -= 1 + cost // 8
            cache[key] = value

    def state(self, entries: tuple[Node, ...]) -> "State":
        state = self._states.get(entries)
        if state is None:
            state = State(self, entries, self.closure(entries, set()))
            self.keep(self._states, entries, state, len(state.live))
        return state

    def closure(self, entries: Iterable[Node], skipped: set[Node]) -> dict[Node, None]:
        """The entries and all that they apply to the same value, each after its own branches."""
        return {node: None for entry in entries for node in post_order(entry, self.in_place, skipped)}

    def in_place(self, node: Node) -> list[Node]:
        return [*node.many.get("allOf", ()), *(child for group in self.alternatives(node) for child in group)]

    def alternatives(self, node: Node) -> list[list[Node]]:
        """Groups of subschemas, of each of which at least one must hold."""
        groups = self._alternatives.get(node)
        if groups is None:
            groups = [node.many[keyword] for keyword in ("anyOf", "oneOf") if keyword in node.many]
            for keyword in ("enum", "const"):
                if keyword in node.assertions and (spelled := _spell(node, keyword)):
                    groups.append(spelled)
            groups = self._alternatives.setdefault(node, groups)
        return groups


def _spell(node: Node, keyword: str) -> list[Node]:
    containers = choices_of(node, keyword, "object") + choices_of(node, keyword, "array")
    if not containers:
        return []
    scalars = Node()
    scalars.assertions["type"] = ["string", "number", "boolean", "null"]
    return [*(_Spelled(keyword, value) for value in containers), scalars]


class State:
    """`entries` are the subschemas that the parent asks of a value; `live` adds their surviving branches."""

    def __init__(self, plan: Plan, entries: tuple[Node, ...], live: dict[Node, None]) -> None:
        self.plan = plan
        self.entries = entries
        self.live = live
        self.openings: dict[str, Opening] = {}
        self.members: dict[str | None, Link] = {}
        self._items: dict[int, Link] = {}
        self._reduced: dict[tuple[Node, ...], State] = {}
        self._finishers: dict[str, tuple[tuple[Node, bool], ...]] = {}

    def without(self, dead: tuple[Node, ...]) -> "State":
        """What is left when these subschemas fail, along with all that needed them."""
        state = self._reduced.get(dead)
        if state is None:
            alive = set(self.live).difference(dead)
            for node in self.live:
                if node in alive and not self.holds(node, alive):
                    alive.remove(node)
            entries = tuple(entry for entry in self.entries if entry in alive)
            gone = {child for node in alive for child in self.plan.in_place(node)} - alive
            state = State(self.plan, entries, self.plan.closure(entries, gone))
            self.plan.keep(self._reduced, dead, state, len(self.live))
        return state

    def holds(self, node: Node, alive: set[Node]) -> bool:
        groups = self.plan.alternatives(node)
        return alive.issuperset(node.many.get("allOf", ())) and not any(map(alive.isdisjoint, groups))

    def opening(self, kind: str) -> "Opening":
        """What the first byte of a value decides. For a literal, that is everything."""
        if kind in LITERALS:
            judge = Judge(self.plan.library)
            faults = [(node, judge.fault(node, LITERALS[kind])) for node in self.entries]
        else:
            faults = [(node, _kind_fault(node, kind)) for node in self.live]
        deaths = tuple((node, fault) for node, fault in faults if fault)
        state = self.without(tuple(node for node, _ in deaths)) if deaths else self
        opening = Opening(
            self.plan.free if kind in LITERALS else state,
            deaths if len(state.entries) < len(self.entries) else (),
        )
        self.openings[kind] = opening
        return opening

    def member(self, key: str) -> Link:
        named = any(key in node.named.get("properties", ()) for node in self.live)
        if not named and None in self.members:
            return self.members[None]
        link = self._link([(node, self._for_member(node, key)) for node in self.live])
        if named or not any(node.patterns or "propertyNames" in node.one for node in self.live):
            self.plan.keep(self.members, key if named else None, link, len(link.owners))
        return link

    def _for_member(self, node: Node, key: str) -> list[tuple[str, Node]]:
        try:
            names = node.one.get("propertyNames")
            if names and Judge(self.plan.library).fault(names, key):
                return [("propertyNames", Node(never=True))]
            return node.for_member(key)
        except TooCostlyError:  # the whole document is judged at its end, and says so then
            return []

    def item(self, index: int) -> Link:
        index = min(index, self.prefix_length)
        link = self._items.get(index)
        if link is None:
            link = self._link([(node, node.for_item(index)) for node in self.live])
            self.plan.keep(self._items, index, link, len(link.owners))
        return link

    def _link(self, demands: list[tuple[Node, list[tuple[str, Node]]]]) -> Link:
        pairs = [(node, keyword, child) for node, children in demands for keyword, child in children]
        owners = tuple((node, child) for node, _, child in pairs if not child.never)
        deaths = tuple((node, Fault(keyword)) for node, keyword, child in pairs if child.never)
        return Link(self.plan.state(tuple(dict.fromkeys(child for _, child in owners))), owners, deaths)

    @cached_property
    def prefix_length(self) -> int:
        return max((len(node.many.get("prefixItems", ())) for node in self.live), default=0)

    @cached_property
    def item_limits(self) -> dict[int, Deaths]:
        return self._limits("maxItems")

    @cached_property
    def member_limits(self) -> dict[int, Deaths]:
        return self._limits("maxProperties")

    def _limits(self, keyword: str) -> dict[int, Deaths]:
        """By the size of a container, the subschemas that allow it to grow no more."""
        limits: dict[int, list[tuple[Node, Fault]]] = {}
        for node in self.live:
            if keyword in node.assertions:
                limits.setdefault(int(node.assertions[keyword]), []).append((node, Fault(keyword)))
        return {size: tuple(deaths) for size, deaths in limits.items()}

    @cached_property
    def string_watches(self) -> list[tuple[Node, Watch]]:
        return [(node, watch) for node in self.live for watch in string_watches(node)]

    @cached_property
    def plain_decimal_watches(self) -> list[tuple[Node, Watch]]:
        return [(node, watch) for node in self.live for watch in plain_decimal_watches(node)]

    def finishers(self, kind: str) -> tuple[tuple[Node, bool], ...]:
        """The subschemas with more to say about a complete value, and whether that needs a judge."""
        found = self._finishers.get(kind)
        if found is None:
            needs = [(node, self._needs_judge(node)) for node in self.live]
            found = tuple((node, judged) for node, judged in needs if judged or tests_for(node, kind))
            self._finishers[kind] = found
        return found

    def _needs_judge(self, node: Node) -> bool:
        rivals = sum(child in self.live for child in node.many.get("oneOf", ()))
        return rivals > 1 or "dependentSchemas" in node.named or not DEFERRED.isdisjoint(node.one)


class Opening(NamedTuple):
    state: State
    deaths: Deaths  # empty unless the parent is affected


def _kind_fault(node: Node, kind: str) -> Fault | None:
    if node.never:
        return FALSE_SCHEMA
    keyword = excluded_by(node, kind)
    return Fault(keyword) if keyword else None
