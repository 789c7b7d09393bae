"""The spelling of strings and numbers."""

import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from json import decoder

from gateway.schema.values import EXACT_FLOATS

MAX_NUMBER_LENGTH = 4300  # not counting the sign; Python's own limit, as converting digits is quadratic
MAX_EXPONENT_DIGITS = 9
LONG_NUMBER = 512  # digits, from which the schema library's time on a number is out of proportion

WHITESPACE = " \t\n\r"
LITERALS = {"true": True, "false": False, "null": None}

# The longest text that is a number or the start of one.
match_number = re.compile(
    r"-?+(?:(?:0|[1-9][0-9]*+)(?:\.(?:[0-9]++(?:[eE][+-]?[0-9]*|)|)|[eE][+-]?[0-9]*|)|)"
).match

_HIGH = r"\\u[dD][89abAB][0-9a-fA-F]{2}"
_LOW = r"\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_ESCAPE = r'\\["\\/bfnrt]|\\u[0-9a-fA-F]{4}'
_HALF_ESCAPE = r"\\(?:u[0-9a-fA-F]{0,3})?"
_UNSTABLE_TAIL = re.compile(rf"(?:{_HIGH}(?:{_HALF_ESCAPE})?|{_HALF_ESCAPE})\Z")
_LONGEST_TAIL = 11
_WELL_FORMED = re.compile(rf'(?:[^"\\\x00-\x1f]+|{_ESCAPE}|(?!))*+')  # (?!) mends *+ before Python 3.11.5
_CHARACTER = re.compile(rf"{_HIGH}{_LOW}|{_ESCAPE}|.", re.DOTALL)

_scan_string: Callable[[str, int], tuple[str, int]] = vars(decoder)["scanstring"]

# How a run of string text ends.
CLOSED, OPEN, BROKEN = range(3)


def read_string(text: str, start: int) -> tuple[str, int, int]:
    """Decode string text up to its closing quote, its unstable tail or its first fault.

    Returns the characters, where they stop in `text`, and which of the three stopped them.
    """
    if start:  # most strings end in the piece in which they begin
        with suppress(ValueError):
            decoded, end = _scan_string(text, start)
            return decoded, end - 1, CLOSED
    stop = _stable_end(text, start)
    try:
        decoded, end = _scan_string(text[:stop] + '"', start)
    except ValueError:
        well_formed = _WELL_FORMED.match(text, start)
        assert well_formed
        return _scan_string(well_formed[0] + '"', 0)[0], well_formed.end(), BROKEN
    return decoded, end - 1, CLOSED if end <= stop else OPEN


def _stable_end(text: str, start: int) -> int:
    """Where half an escape, or half a surrogate pair, begins at the end of the text."""
    at = max(start, len(text) - _LONGEST_TAIL)
    while tail := _UNSTABLE_TAIL.search(text, at):
        at = before = tail.start()
        while before > start and text[before - 1] == "\\":
            before -= 1
        if (at - before) % 2 == 0:
            return at
        at += 1  # that backslash was itself escaped
    return len(text)


def skip_characters(text: str, start: int, count: int) -> int:
    """The position in string text after `count` decoded characters."""
    characters = _CHARACTER.finditer(text, start)
    for _ in range(count):
        start = next(characters).end()
    return start


def read_number(token: str) -> int | float | Decimal:
    """An int, a float whose shortest spelling has the token's value, or failing that a Decimal."""
    if "e" not in token and "E" not in token:
        if len(token) < 16:
            return float(token) if "." in token else int(token)
        if "." not in token:
            return int(Decimal(token))
    elif len(token.lower().partition("e")[2].lstrip("+-0")) > MAX_EXPONENT_DIGITS:
        raise OverflowError
    number = float(token)
    if abs(number) < EXACT_FLOATS and (repr(number) == token or Decimal(repr(number)) == Decimal(token)):
        return number
    return Decimal(token)
