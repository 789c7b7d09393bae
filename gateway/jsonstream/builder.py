"""The document so far: its unfinished values, the events about them and the faults found in them."""

from typing import Any

from gateway.schema import Fault, TooCostlyError
from gateway.schema.values import measure

from .checker import Checker
from .decoding import utf8_length
from .vocabulary import Change, Event, ParseError, Path, Problem, Violation

# What the parser expects next. The first six lie between tokens.
VALUE, FIRST_ITEM, FIRST_KEY, KEY, COLON, AFTER_VALUE, IN_STRING, IN_KEY, IN_NUMBER, IN_LITERAL = range(10)

STARTED, COMPLETED = Change.VALUE_STARTED, Change.VALUE_COMPLETED


class Failures:
    """The paths that have failed, and all that lead to them. Adding one costs nothing for its depth."""

    def __init__(self) -> None:
        self._tree: dict[str, Any] = {}
        self._branches: dict[int, tuple[Path, dict[str, Any]]] = {id(None): (None, self._tree)}

    def add(self, path: Path) -> None:
        new = []
        while path and id(path) not in self._branches:
            new.append(path)
            path = path[0]
        branch = self._branches[id(path)][1]
        for step in reversed(new):
            branch = branch.setdefault(str(step[1]), {})
            self._branches[id(step)] = step, branch

    def __contains__(self, tokens: list[str]) -> bool:
        branch = self._tree
        for token in tokens:
            if token not in branch:
                return False
            branch = branch[token]
        return True


class Builder:
    """Positions given to these methods are indexes into `_text`, the piece being read."""

    __slots__ = (
        "_after_comma",
        "_checker",
        "_container",
        "_events",
        "_failures",
        "_huge_numbers",
        "_key",
        "_max_depth",
        "_max_values",
        "_outer",
        "_path",
        "_root",
        "_size",
        "_state",
        "_text",
        "_values",
        "_watched",
        "complete",
        "violation",
    )

    def __init__(self, checker: Checker | None, max_depth: int, max_values: int, events: bool) -> None:
        self.complete = False
        self.violation: Violation | None = None
        self._checker = checker
        self._max_depth = max_depth
        self._max_values = max_values
        self._events: list[tuple[Any, ...]] | None = [] if events else None
        self._failures: Failures | None = None
        self._state = VALUE
        self._text = ""
        self._size = 0  # bytes up to the end of `_text`
        self._values = 0
        self._huge_numbers = False
        self._root: Any = None
        self._container: Any = None  # the innermost unfinished array or object; values join it when complete
        self._outer: list[Any] = []  # what `_container` was before each of them began
        self._path: Path = None  # of the innermost unfinished value
        self._key = ""
        self._after_comma = VALUE
        self._watched = checker.watchers if checker else []

    def _offset(self, at: int) -> int:
        return self._size - utf8_length(self._text[at:])

    def _error(self, kind: Problem, reason: str, at: int) -> ParseError:
        return ParseError(kind, reason, self._offset(at))

    def _begin(self, kind: str, at: int) -> None:
        self._values = count = self._values + 1
        if count > self._max_values:
            raise self._error(Problem.TOO_LARGE, f"more than {self._max_values:,} values", at)
        if self._after_comma == KEY:
            self._path = (self._path, self._key)
        elif self._container is not None:
            if self._checker and (fault := self._checker.item(len(self._container))):
                self._fail(fault, at, blame_member=True)
            self._path = (self._path, len(self._container))
        if self._events is not None:
            self._events.append((STARTED, self._path))
        if self._checker and (fault := self._checker.begin(kind)):
            self._fail(fault, at)

    def _end(self, value: Any, at: int) -> None:
        """Complete the innermost value, whose last byte or delimiter is at `at`."""
        if self._checker:
            try:
                # The library's time on a number grows with its exponent, so size says nothing about it.
                fault = self._checker.end(value, float("inf") if self._huge_numbers else self._size)
            except TooCostlyError:
                raise self._error(
                    Problem.TOO_LARGE, "a string too costly to match to its pattern", at
                ) from None
            if fault:
                self._fail(fault, at)
        path = self._path
        if self._events is not None:
            self._events.append((COMPLETED, path))
        self._state = AFTER_VALUE
        if path is None:
            self._end_document(value)
            return
        self._path, token = path
        if self._after_comma == KEY:
            self._container[token] = value
        else:
            self._container.append(value)

    def _end_document(self, value: Any) -> None:
        self._root = value
        self.complete = True
        if self._events is not None:
            self._events.append((Change.DOCUMENT_COMPLETED, None))

    def _open(self, bracket: str, at: int) -> None:
        if len(self._outer) >= self._max_depth:
            raise self._error(Problem.TOO_DEEP, f"nesting deeper than {self._max_depth:,} levels", at)
        self._begin("object" if bracket == "{" else "array", at)
        self._outer.append(self._container)
        if bracket == "{":
            self._container, self._state, self._after_comma = {}, FIRST_KEY, KEY
        else:
            self._container, self._state, self._after_comma = [], FIRST_ITEM, VALUE

    def _close(self, at: int) -> None:
        value = self._container
        self._container = self._outer.pop()
        self._after_comma = KEY if type(self._container) is dict else VALUE
        try:
            self._end(value, at)
        except ParseError:
            self._outer.append(self._container)
            self._container = value
            raise

    def _fail(self, fault: Fault, at: int, *, blame_member: bool = False) -> None:
        if self._failures is None:
            self._failures = Failures()
        path = self._path
        for token in fault.path:
            path = (path, token)
        # A fault found at a container's end leaves the status of its complete members as it was.
        self._failures.add(path if blame_member else self._path)
        if not self.violation or self._events is not None:
            event = (Change.VALIDATION_FAILED, path, (fault.keyword, self._offset(at), fault.detail))
            self.violation = self.violation or Event(*event).violation
            if self._events is not None:
                self._events.append(event)

    def _adopt(self, value: Any, size: int) -> bool:
        """Take a whole member or document at once, unless something in it needs a closer look."""
        count = self._count_if_within_limits([value])
        if not count or (self._checker and not self._checker.accepts(value, size)):
            return False
        self._values += count
        self._state = AFTER_VALUE
        if self._container is None:
            self._end_document(value)
        else:
            self._container[self._key] = value
        return True

    def _adopt_items(self, items: list[Any], size: int) -> int:
        """Take whole array items up to the first that needs a closer look, and say how many."""
        count = self._count_if_within_limits(items)
        if not count:
            return 0
        taken = (
            self._checker.accepted_items(items, len(self._container), size) if self._checker else len(items)
        )
        if taken:
            self._values += count if taken == len(items) else measure(items[:taken])[0]
            self._container += items[:taken]
            self._state = AFTER_VALUE
        return taken

    def _count_if_within_limits(self, values: list[Any]) -> int:
        count, levels = measure(values)
        fits = len(self._outer) + levels <= self._max_depth and self._values + count <= self._max_values
        return count if fits else 0
