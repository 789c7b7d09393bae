"""Keywords that can fail in the middle of a string or a number.

A watcher is fed the value's text piece by piece, and answers with the index of the first fatal character.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from decimal import MAX_PREC, Context, Decimal
from functools import partial
from typing import Any, Protocol, TypeAlias

from gateway.schema.assertions import BOUNDS, choices_of
from gateway.schema.nodes import Node
from gateway.schema.values import exact

from .prefixes import PrefixMatcher, obstacle

_EXACTLY = Context(prec=MAX_PREC)
_INFINITY = Decimal("Infinity")


class Watcher(Protocol):
    def feed(self, piece: str) -> int | None: ...


Watch: TypeAlias = tuple[str, Callable[[], Watcher]]


def string_watches(node: Node) -> Iterator[Watch]:
    for keyword, rule in node.assertions.items():
        if keyword == "maxLength":
            yield keyword, partial(_Length, int(rule))
        elif keyword in ("enum", "const"):
            yield keyword, partial(_Choices, sorted(choices_of(node, keyword, "string")))
        elif keyword == "pattern" and not obstacle(node.patterns[rule]):
            yield keyword, partial(PrefixMatcher, node.patterns[rule])


def plain_decimal_watches(node: Node) -> Iterator[Watch]:
    for keyword, rule in node.assertions.items():
        if keyword in BOUNDS:
            yield keyword, partial(_Digits, partial(_can_meet, keyword, exact(rule)))
        elif keyword in ("enum", "const"):
            choices = sorted(map(exact, choices_of(node, keyword, "number")))
            yield keyword, partial(_Digits, partial(_can_equal, choices))
        elif keyword == "type" and "number" not in rule:
            yield keyword, partial(_Digits, _can_be_whole)


class _Length:
    def __init__(self, limit: int) -> None:
        self._room = limit

    def feed(self, piece: str) -> int | None:
        self._room -= len(piece)
        return len(piece) + self._room if self._room < 0 else None


class _Choices:
    def __init__(self, choices: list[str]) -> None:
        self._choices = choices
        self._text = ""

    def feed(self, piece: str) -> int | None:
        before = self._text
        self._text += piece
        if self._opens_one(self._text):
            return None
        return bisect_left(
            range(len(piece)), True, key=lambda i: not self._opens_one(before + piece[: i + 1])
        )

    def _opens_one(self, prefix: str) -> bool:
        index = bisect_left(self._choices, prefix)
        return index < len(self._choices) and self._choices[index].startswith(prefix)


class _Digits:
    def __init__(self, possible: Callable[[str], Any]) -> None:
        self._possible = possible
        self._text = ""

    def feed(self, piece: str) -> int | None:
        for index, char in enumerate(piece):
            self._text += char
            if not self._possible(self._text):
                return index
        return None


def _span(prefix: str) -> tuple[Decimal, Decimal, bool]:
    """The least and greatest value of a number without exponent that starts so, and whether it is negative.

    The end nearer to zero can be reached; the other can only be approached.
    """
    digits = prefix.removeprefix("-")
    near = Decimal(digits or 0)
    if "." in digits or digits == "0":
        far = _EXACTLY.add(near, Decimal(f"1e-{len(digits.partition('.')[2])}"))
    else:
        far = _INFINITY
    return (far.copy_negate(), near.copy_negate(), True) if digits != prefix else (near, far, False)


def _can_meet(keyword: str, bound: Decimal, prefix: str) -> bool:
    least, greatest, negative = _span(prefix)
    if keyword in ("minimum", "exclusiveMinimum"):
        return greatest > bound or (greatest == bound and negative and keyword == "minimum")
    return least < bound or (least == bound and not negative and keyword == "maximum")


def _can_equal(choices: list[Decimal], prefix: str) -> bool:
    least, greatest, _ = _span(prefix)
    index = bisect_left(choices, least)
    return index < len(choices) and choices[index] <= greatest


def _can_be_whole(prefix: str) -> bool:
    return not prefix.partition(".")[2].strip("0")
