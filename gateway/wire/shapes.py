"""The fast path: successive frames mostly differ in their payload alone.

A `Shape` is a frame that the general path has read, with holes where its payload and its inert members
(those that no reader looks at) stood. A later frame matches only if it is the same bytes around the holes,
and each hole holds exactly one JSON string or whole number. It then means what the first did, with
another payload, so a run of them is taken with no framing and no parsing but that of the payloads.
"""

import re
from dataclasses import dataclass
from functools import cache
from itertools import repeat

import orjson

# How far to look for the end of a frame. Longer frames gain nothing from this path.
_MAX_HOLES_BYTES = 2048


@dataclass(slots=True)
class Run:
    frames: int
    """How many frames began and ended like the shape."""
    raw: bytes
    text: str | None
    """Their payloads, joined. None if any of them does not match after all."""


@cache
def _members(names: frozenset[str], field: str) -> re.Pattern[bytes]:
    keys = "|".join(sorted({field, *names})).encode()
    return re.compile(rb'"(' + keys + rb')"\s*:\s*(?:"((?:[^"\\]++|\\.)*+)"|(\d++)(?![.eE]))')


@dataclass(slots=True)
class Shape:
    literals: list[bytes]
    holds_string: list[bool]
    payload: int

    @classmethod
    def of(cls, raw: bytes, field: str, inert: frozenset[str]) -> "Shape | None":
        """The shape of a frame whose payload was read from the member `field`, if it has a safe one."""
        if len(raw) > _MAX_HOLES_BYTES or raw.endswith(b"\r"):
            return None
        literals, holds_string, names, position = [], [], [], 0
        for member in _members(inert, field).finditer(raw):
            is_string = member[2] is not None
            start, end = member.span(2 if is_string else 3)
            literals.append(raw[position:start])
            holds_string.append(is_string)
            names.append(member[1].decode())
            position = end
        literals.append(raw[position:])
        # With no escape outside the holes, every quote is structural and no key has a second spelling.
        around = b"".join(literals)
        if names.count(field) != 1 or b"\\" in around or around.count(b"data:") > 1:
            return None
        payload = names.index(field)
        return cls(literals, holds_string, payload) if holds_string[payload] else None

    def match(self, buffer: bytes, start: int) -> Run:
        head, tail = self.literals[0], self.literals[-1]
        head_size, tail_size = len(head), len(tail)
        starts_with, find = buffer.startswith, buffer.find
        middles = []
        position = start
        while starts_with(head, position):
            inside = position + head_size
            end = find(tail, inside, inside + _MAX_HOLES_BYTES)
            if end < 0:
                break
            middles.append(buffer[inside:end])
            position = end + tail_size
        return Run(len(middles), buffer[start:position], self._payloads(middles) if middles else None)

    def _payloads(self, middles: list[bytes]) -> str | None:
        columns = []
        rest = tuple(middles)
        for literal in self.literals[1:-1]:
            column, found, rest = zip(*map(bytes.partition, rest, repeat(literal)), strict=True)
            if not all(found):
                return None
            columns.append(column)
        columns.append(rest)
        try:
            values = list(map(_column_values, columns, self.holds_string))
        except ValueError:
            return None
        return "".join(values[self.payload])


def _column_values(column: tuple[bytes, ...], holds_string: bool) -> list[str]:
    """Raises ValueError unless each hole is exactly one value of its type."""
    if holds_string:
        # No string can span a raw newline, so a hole that leaves its quotes can only add to the count.
        text = b'["' + b'",\n"'.join(column) + b'"]'
    elif b"".join(column).isdigit():
        text = b"[" + b",".join(column) + b"]"
    else:
        raise ValueError
    values: list[str] = orjson.loads(text)
    if len(values) != len(column) or (holds_string and set(map(type, values)) != {str}):
        raise ValueError
    return values
