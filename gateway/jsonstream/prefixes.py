"""Whether any text that starts with a prefix can match an anchored pattern.

The automaton is built as characters arrive. It may keep a hopeless prefix alive, never the reverse.
"""

from functools import lru_cache
from typing import Any, TypeAlias

from gateway.schema.patterns import Pattern
from gateway.schema.regex import UNBOUNDED, Anchor, Chars, Choice, Repeat, Term
from gateway.schema.values import without_surrogates

# What remains to match: a term, how often it has been repeated, and what follows it. None is a match.
Thread: TypeAlias = "tuple[Term, int, Thread] | None"
State: TypeAlias = frozenset[Thread]

_MAX_STEP = 400  # threads tried for one character
_MAX_WORK = 20_000  # threads followed for one string; then its verdict waits for its end
_MAX_TERMS = 2000

_UNDECIDED: State = frozenset([None])


def obstacle(pattern: Pattern) -> str:
    """Why no prefix is judged against this pattern, or nothing if prefixes are."""
    if pattern.syntax.doubt:
        return f"regex engines may disagree on {pattern.syntax.doubt}"
    if not pattern.anchored:
        return "an unanchored pattern can never reject a prefix"
    if len(pattern.source) > _MAX_TERMS or (None in (start := _start(pattern.syntax.tree)) and start):
        return "the pattern matches any text, or has too many branches to follow cheaply"
    return ""


@lru_cache(maxsize=256)
def _start(tree: Term) -> State:
    return _expand([(tree, 0, None)])


@lru_cache(maxsize=4096)
def _step(state: State, char: str) -> State:
    code = ord(without_surrogates(char))
    return _expand([thread[2] for thread in state if thread and _takes(thread[0], code)])


def _takes(term: Term, code: int) -> bool:
    return isinstance(term, Chars) and any(low <= code <= high for low, high in term.ranges)


def _expand(pending: list[Thread]) -> State:
    """Follow threads until each waits for a character or for the end."""
    seen: set[Thread] = set()
    waiting = []
    while pending:
        thread = pending.pop()
        if thread is None or len(seen) > _MAX_STEP:
            return _UNDECIDED
        if thread in seen:
            continue
        seen.add(thread)
        term, count, rest = thread
        if isinstance(term, Choice):
            pending += [(term, -1 - index, rest) for index in range(len(term.branches))] if not count else []
            pending += _along(term, count, rest) if count else []
        elif isinstance(term, Repeat):
            if count >= term.least:
                pending.append(rest)
            if count < term.most:
                repeated = min(count + 1, term.least) if term.most == UNBOUNDED else count + 1
                pending.append((term.body, 0, (term, repeated, rest)))
        elif isinstance(term, Anchor) and term.at_start:
            pending.append(rest)
        else:
            waiting.append(thread)
    return frozenset(waiting) if len(seen) <= _MAX_STEP else _UNDECIDED


def _along(choice: Choice, count: int, rest: Thread) -> list[Thread]:
    """The next term of a branch. The count encodes the branch and the position in it."""
    position, index = divmod(-1 - count, len(choice.branches))
    branch = choice.branches[index]
    if position == len(branch):
        return [rest]
    return [(branch[position], 0, (choice, count - len(choice.branches), rest))]


class PrefixMatcher:
    """Follows one string. Work is counted per string, so giving up never depends on a cache or a split."""

    __slots__ = ("_row", "_rows", "_table", "_work")

    def __init__(self, pattern: Pattern) -> None:
        start = _start(pattern.syntax.tree)
        self._rows = {start: 0}
        self._table: list[dict[Any, Any]] = [{None: start}]  # each row: its state, and where characters lead
        self._row = 0
        self._work = 0

    def feed(self, piece: str) -> int | None:
        """The index of the first character that no match can have there."""
        table, row = self._table, self._row
        if self._work > _MAX_WORK or (len(piece) > 256 and all(table[row].get(c) == row for c in set(piece))):
            return None
        for index, char in enumerate(piece):
            following = table[row].get(char)
            if following is None:
                state = _step(table[row][None], char)
                if not state:
                    return index
                self._work += _MAX_WORK + 1 if None in state else len(state)
                if self._work > _MAX_WORK:
                    return None
                following = table[row][char] = self._rows.setdefault(state, len(table))
                if following == len(table):
                    table.append({None: state})
            row = following
        self._row = row
        return None
