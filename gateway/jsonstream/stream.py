"""The public face of the parser: what can be asked about a document while it arrives."""

from contextlib import suppress
from decimal import Decimal
from typing import Any

from gateway.schema import CompiledSchema, compile_schema
from gateway.schema.values import member, tokens_of

from .builder import IN_LITERAL, IN_NUMBER, IN_STRING
from .checker import Checker
from .parser import Parser
from .report import Constraint, report_on
from .tokens import LITERALS, read_number
from .vocabulary import Change, Event, NumberProfile, Syntax, Validation, tokens_along

MAX_DEPTH = 1024
MAX_VALUES = 1_000_000  # collecting or freeing many more would pause the whole process

_NOTHING: Any = object()


class Stream(Parser):
    """One JSON document, read piece by piece and judged against `schema` if there is one.

    Once a path is complete, no later input changes it. These attributes are current after every push:

    - `complete`: the root value has ended.
    - `violation`: the first proof that the document cannot be valid, or None.
    - `runaway_at`: the offset of the 4,096th whitespace character in a row outside strings, or None.

    With `events=False`, `changes()` stays empty and large pushes are read several times faster.
    With `abridge=True`, `value()` lacks the middle of each long string whose content the schema cannot see.
    """

    __slots__ = ("_reported", "_schema")

    def __init__(
        self,
        schema: Any = None,
        *,
        max_depth: int = MAX_DEPTH,
        max_values: int = MAX_VALUES,
        numbers: NumberProfile = NumberProfile.EXACT,
        events: bool = True,
        abridge: bool = False,
    ) -> None:
        if schema is not None and not isinstance(schema, CompiledSchema):
            schema = compile_schema(schema)
        self._schema: CompiledSchema | None = schema
        self._reported = (0, 0)  # which value last progressed, and how far
        plain = numbers is not NumberProfile.EXACT and NumberProfile(numbers) is NumberProfile.PLAIN_DECIMAL
        Parser.__init__(
            self, Checker(schema, plain) if schema else None, max_depth, max_values, events, plain, abridge
        )

    @property
    def irrecoverable(self) -> bool:
        """Whether the document can no longer be valid. Pushing stays legal."""
        return self.violation is not None

    @property
    def report(self) -> list[Constraint]:
        """When each constraint of the schema is judged, and why."""
        return report_on(self._schema, self._plain) if self._schema else []

    def changes(self) -> list[Event]:
        """The events since the last call, in order. An unfinished string or number that grew gives one."""
        if self._events is None:
            return []
        events = [Event(*event) for event in self._events]
        self._events.clear()
        length = len(self._carry) if self._state == IN_NUMBER else len(self._string) + len(self._recent)
        if self._state in (IN_STRING, IN_NUMBER) and length and self._reported != (self._values, length):
            self._reported = (self._values, length)
            events.append(Event(Change.VALUE_PROGRESSED, self._path))
        return events

    def status(self, pointer: str = "") -> Syntax:
        depth, value = self._find(pointer)
        if depth is not None:
            return Syntax.INCOMPLETE
        return Syntax.MISSING if value is _NOTHING else Syntax.COMPLETE

    def value(self, pointer: str = "") -> Any:
        """The value so far, or `KeyError` if none. Complete parts are shared: do not change them."""
        if self.complete and not pointer:
            value = self._root
        else:
            depth, value = self._find(pointer)
            if depth is not None:
                value = self._snapshot(depth)
            if value is _NOTHING:
                raise KeyError(pointer)
        return _with_floats(value) if self._huge_numbers else value

    def validation(self, pointer: str = "") -> Validation:
        depth, value = self._find(pointer)
        if depth is None and value is _NOTHING:
            return Validation.PENDING
        if self._failures and tokens_of(pointer) in self._failures:
            return Validation.INVALID if depth is None else Validation.IRRECOVERABLE
        if depth is None:
            return Validation.VALID
        return Validation.VALID_SO_FAR if self._holds_so_far(depth) else Validation.PENDING

    def _holds_so_far(self, depth: int) -> bool:
        if not self._checker:
            return True
        if depth < len(self._outer):
            return self._checker.holds_so_far(depth, self._snapshot(depth))
        if self._state == IN_NUMBER:
            return not self._checker.constrains_number()
        return self._checker.holds_so_far(depth, self._scalar_so_far())

    def _containers(self) -> list[Any]:
        return [*self._outer, self._container][1:]

    def _find(self, pointer: str) -> tuple[int | None, Any]:
        """The depth of an unfinished value, or else a complete value, or else neither."""
        tokens = tokens_of(pointer)
        value, depth = self._root, 0
        if not self.complete:
            if not self._values:
                return None, _NOTHING
            for token, unfinished in zip(tokens, tokens_along(self._path), strict=False):
                if token != str(unfinished):
                    break
                depth += 1
            if depth == len(tokens):
                return depth, _NOTHING
            value = self._containers()[depth] if depth < len(self._outer) else None
        try:
            for token in tokens[depth:]:
                value = member(value, token)
        except KeyError:
            return None, _NOTHING
        return None, value

    def _snapshot(self, depth: int) -> Any:
        """Copy the unfinished containers from this depth inwards, each holding the next."""
        value = self._scalar_so_far()
        containers, tokens = self._containers(), tokens_along(self._path)
        for level in reversed(range(depth, len(containers))):
            copy = containers[level].copy()
            if value is not _NOTHING and type(copy) is dict:
                copy[tokens[level]] = value
            elif value is not _NOTHING:
                copy.append(value)
            value = copy
        return value

    def _scalar_so_far(self) -> Any:
        if self._state == IN_STRING:
            return self._gather()
        if self._state == IN_LITERAL:
            return LITERALS[self._literal_so_far()]
        if self._state == IN_NUMBER and (digits := self._carry.rstrip("+-.eE")):
            with suppress(OverflowError):
                return _with_floats(read_number(digits))
        return _NOTHING


def _with_floats(value: Any) -> Any:
    """A copy in which the numbers that were kept exact for judging are the nearest floats."""
    top = [value]
    pending: list[Any] = [top]
    while pending:
        container = pending.pop()
        for key in container if type(container) is dict else range(len(container)):
            item = container[key]
            if type(item) is Decimal:
                container[key] = float(item)
            elif type(item) in (dict, list):
                container[key] = item.copy()
                pending.append(container[key])
    return top[0]
