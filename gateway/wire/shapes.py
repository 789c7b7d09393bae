"""The fast path: successive frames mostly differ in their payload alone.

A `Shape` is a frame that the general path has read, with holes where its payload and its inert members
(those that no reader looks at) stood. A later frame matches only if it is the same bytes around the holes,
and each hole holds exactly one JSON string, one whole number, or what a dialect's `Grammar` allows. It then
means what the first did, with another payload, so a run of them is taken with no framing and little parsing.

Compiling a pattern for each response would cost more than it saves. The patterns therefore know only the
lengths of the parts between the holes, and take their bytes from the first frame by back-reference.
"""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

# Longer frames gain nothing from this path.
_MAX_FRAME_BYTES = 2048
_MAX_HOLES = 8

# A possessive group keeps no stack to backtrack with. Before Python 3.11.5 it needs the "|(?!)" to work.
PLAIN = r"[ !#-\[\]-\xff]"  # all but quotes, backslashes and control characters
STRING = rf'{PLAIN}*+(?:\\(?:["\\/bfnrt]|u[0-9a-fA-F]{{4}}){PLAIN}*+|(?!))*+'
_NUMBER = r"(?:0|[1-9][0-9]{0,17})"


class Grammar(NamedTuple):
    """A payload that is a whole member, with the comma after it, and which a frame may also lack."""

    member: str
    """A pattern, without groups, that matches only valid JSON."""
    picking: str
    """One whose groups take a match of `member` apart."""


@cache
def _members(inert: frozenset[str], field: str, grammar: Grammar | None) -> re.Pattern[bytes]:
    """Its groups are the payload, an inert string and an inert number."""
    payload = f"({grammar.member})" if grammar else f'"{field}": ?"({STRING})"'
    names = "|".join(sorted(inert - {field})) or "(?!)"
    return re.compile(rf'{payload}|"(?:{names})": ?(?:"({STRING})"|({_NUMBER})(?![0-9.eE]))'.encode())


@lru_cache(maxsize=512)
def _patterns(
    sizes: tuple[int, ...], groups: tuple[int, ...], grammar: Grammar | None
) -> tuple[re.Pattern[bytes], ...]:
    """One that matches a frame and then its like, and one that picks the payload out of each."""
    holes = ("", f"(?:{grammar.member}|)" if grammar else STRING, STRING, _NUMBER)
    picks = ("", f"(?:{grammar.picking}|)" if grammar else f"({STRING})", STRING, _NUMBER)
    parts = list(zip(sizes, (*groups, 0), strict=True))
    first = "".join(f"(.{{{size}}}){holes[group]}" for size, group in parts)
    again = "".join(f"(?:\\{at}){holes[group]}" for at, (_, group) in enumerate(parts, 1))
    picking = "".join(f".{{{size}}}{picks[group]}" for size, group in parts)
    return tuple(re.compile(each.encode(), re.DOTALL) for each in (f"{first}(?:{again}|(?!))*+", picking))


@dataclass(slots=True)
class Shape:
    frame: bytes
    repeating: re.Pattern[bytes]
    picking: re.Pattern[bytes]

    @classmethod
    def of(
        cls, raw: bytes, field: str, inert: frozenset[str], grammar: Grammar | None = None
    ) -> "Shape | None":
        """The shape of a frame whose payload was read from the member `field`, if it has a safe one."""
        # What follows can lengthen a frame that ends in CR, and an array opens only once.
        if len(raw) > _MAX_FRAME_BYTES or raw.endswith(b"\r") or raw.lstrip().startswith(b"["):
            return None
        literals, groups, position = [], [], 0
        for member in _members(inert, field, grammar).finditer(raw):
            groups.append(member.lastindex or 0)
            start, end = member.span(groups[-1])
            literals.append(raw[position:start])
            position = end
        literals.append(raw[position:])
        # With no escape outside the holes, every quote is structural and no key has a second spelling.
        around = b"".join(literals)
        if b"\\" in around or around.count(f'"{field}"'.encode()) != (grammar is None):
            return None
        if groups.count(1) != 1 or len(groups) > _MAX_HOLES or around.count(b"data:") > 1:
            return None
        return cls(raw, *_patterns(tuple(map(len, literals)), tuple(groups), grammar))

    def run(self, buffer: bytes, start: int) -> bytes:
        """The frames of this shape that stand in `buffer` from `start`."""
        size = len(self.frame)
        if start < size or not buffer.startswith(self.frame, start - size):
            buffer, start = self.frame + buffer[start:], size
        found = self.repeating.match(buffer, start - size)
        assert found is not None
        run = buffer[start : found.end()]
        if not run.isascii():
            try:
                run.decode()
            except UnicodeDecodeError:
                return b""
        return run

    def payloads(self, run: bytes) -> list[list[bytes]]:
        """For each group of the grammar, or for the string without its quotes, what each frame has there."""
        if (groups := self.picking.groups) == 1:
            return [self.picking.findall(run)]
        found = self.picking.split(run)  # quicker than taking the tuples of `findall` apart
        return [found[group :: groups + 1] for group in range(1, groups + 1)]
