"""The statuses, events and errors that a stream speaks in."""

from dataclasses import dataclass
from enum import Enum
from typing import TypeAlias

from gateway.schema.values import pointer_to

# None at the root, and below it the parent's path with a key or an index: constant cost at any depth.
Path: TypeAlias = "tuple[Path, str | int] | None"


def tokens_along(path: Path) -> list[str | int]:
    tokens = []
    while path:
        path, token = path
        tokens.append(token)
    return tokens[::-1]


class Syntax(Enum):
    MISSING = "missing"
    INCOMPLETE = "incomplete"
    COMPLETE = "complete"


class Validation(Enum):
    PENDING = "pending"
    """Too little has arrived to judge."""
    VALID_SO_FAR = "valid_so_far"
    """Unfinished, and what can be judged holds."""
    VALID = "valid"
    INVALID = "invalid"
    IRRECOVERABLE = "irrecoverable"
    """Unfinished, and no continuation can mend it."""


class NumberProfile(Enum):
    EXACT = "exact"
    """Any JSON number. Its size is unknown until it ends: `1000` may yet become `1000e-9`."""
    PLAIN_DECIMAL = "plain_decimal"
    """No exponents, so bounds are judged digit by digit. An exponent is `Problem.EXPONENT`."""


class Problem(Enum):
    SYNTAX = "syntax"
    ENCODING = "encoding"
    DUPLICATE_KEY = "duplicate_key"
    TRAILING_TEXT = "trailing_text"
    EXPONENT = "exponent"
    TRUNCATED = "truncated"
    TOO_DEEP = "too_deep"
    TOO_LARGE = "too_large"


class ParseError(ValueError):
    """The input is not one strict JSON document within the limits. `reason` never quotes it."""

    def __init__(self, kind: Problem, reason: str, offset: int) -> None:
        super().__init__(kind, reason, offset)
        self.kind = kind
        self.reason = reason
        self.offset = offset

    def __str__(self) -> str:
        return f"{self.reason} at byte {self.offset}"


@dataclass(frozen=True, slots=True)
class Violation:
    """A proof that the document cannot be valid. `detail` is the missing key of `required`, or empty."""

    pointer: str
    keyword: str
    offset: int
    detail: str = ""


class Change(Enum):
    VALUE_STARTED = "value_started"
    VALUE_PROGRESSED = "value_progressed"
    VALUE_COMPLETED = "value_completed"
    VALIDATION_FAILED = "validation_failed"
    DOCUMENT_COMPLETED = "document_completed"


class Event:
    """One change. Only `VALIDATION_FAILED` has a `violation`."""

    __slots__ = ("_failure", "_path", "kind")

    def __init__(self, kind: Change, path: Path, failure: tuple[str, int, str] | None = None) -> None:
        self.kind = kind
        self._path = path
        self._failure = failure

    @property
    def pointer(self) -> str:
        return pointer_to(tokens_along(self._path))

    @property
    def violation(self) -> Violation | None:
        return Violation(self.pointer, *self._failure) if self._failure else None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Event):
            return NotImplemented
        return (self.kind, self.pointer, self.violation) == (other.kind, other.pointer, other.violation)

    def __repr__(self) -> str:
        return f"Event({self.kind.name}, {self.pointer!r})"
