"""Read values that lie whole in the buffer with the standard library's C scanner.

Anything unusual is declined, and the parser reads it character by character.
"""

import json
import re
from collections.abc import Callable
from itertools import repeat
from typing import Any

from .tokens import LONG_NUMBER, WHITESPACE, read_number

_SEPARATOR = re.compile(r"[ \t\n\r]*(?:,[ \t\n\r]*|(?=\]))")
_STRIDE = LONG_NUMBER // 2
_LONG_RUN = re.compile(rf"[ \t\n\r]{{{_STRIDE}}}|[0-9]{{{_STRIDE}}}")
_DECLINED = (ValueError, OverflowError, StopIteration, RecursionError)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError
    return members


def _number(token: str) -> float:
    if type(number := read_number(token)) is float:
        return number
    raise ValueError


def _plain_decimal(token: str) -> float:
    return _decline(token) if "e" in token or "E" in token else _number(token)


def _decline(_token: str) -> Any:
    raise ValueError


def _scanner(parse_float: Callable[[str], Any]) -> Callable[[str, int], tuple[Any, int]]:
    decoder = json.JSONDecoder(object_pairs_hook=_unique, parse_float=parse_float, parse_constant=_decline)
    scan: Callable[[str, int], tuple[Any, int]] = vars(decoder)["scan_once"]
    return scan


_SCANNERS = (_scanner(_number), _scanner(_plain_decimal))


def has_long_run(text: str) -> bool:
    """Whether the text may hold runaway whitespace or a long number, which the scanner would not report."""
    return any(map(_LONG_RUN.match, repeat(text), range(0, len(text) - _STRIDE, _STRIDE)))


def scan_value(text: str, start: int, plain_decimals: bool) -> tuple[Any, int]:
    """The array or object at `start` and where it ends, or `start` again."""
    try:
        return _SCANNERS[plain_decimals](text, start)
    except _DECLINED:
        return None, start


def scan_items(text: str, start: int, plain_decimals: bool) -> tuple[list[Any], list[int]]:
    """The array items from `start` on that are followed by a comma or the bracket, and where each ends."""
    scan = _SCANNERS[plain_decimals]
    items = []
    ends = []
    try:
        while True:
            item, end = scan(text, start)
            if text[end] == "," and text[end + 1] not in WHITESPACE:
                start = end + 1
            elif separator := _SEPARATOR.match(text, end):
                start = separator.end()
            else:
                break
            items.append(item)
            ends.append(end)
            if text[start] == "]":
                break
    except (*_DECLINED, IndexError):
        pass
    return items, ends
