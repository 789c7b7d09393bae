"""The fast path: successive frames mostly differ in their payload alone.

A `Shape` is a frame that the general path has read, with holes where its payload and its inert members
(those that no reader looks at) stood. A later frame matches only if it is the same bytes around the holes,
and each hole holds exactly one JSON string, whole number or flat list. It then means what the first did, with
another payload, so a run of them is taken with no framing, and no parsing but that of the payloads.

Compiling a pattern for each response would cost more than it saves. The patterns therefore know only the
lengths of the parts between the holes, and take their bytes from the first frame by back-reference.
"""

import re
from dataclasses import dataclass
from functools import cache, lru_cache

# Longer frames gain nothing from this path.
_MAX_FRAME_BYTES = 2048
_MAX_HOLES = 8
# Lists are dear to match, so their runs are cut short in case a cheaper shape has come to fit.
_MAX_LIST_RUN_BYTES = 24 * 1024

# A possessive group keeps no stack to backtrack with. Before Python 3.11.5 it needs the "|(?!)" to work.
_PLAIN = r"[ !#-\[\]-\xff]*+"  # all but quotes, backslashes and control characters
_STRING = rf'{_PLAIN}(?:\\(?:["\\/bfnrt]|u[0-9a-fA-F]{{4}}){_PLAIN}|(?!))*+'
_NUMBER = r"(?:0|[1-9][0-9]{0,17})"
# It has no bracket outside its strings, so it parses inside a longer list only if it does by itself.
_LIST = rf'\{{(?:"{_STRING}"|[-+.0-9eE,:{{}} ]++|true|false|null|(?!))*+'
_HOLES = {2: _STRING, 3: _NUMBER, 4: _LIST}


@cache
def _members(inert: frozenset[str], field: str) -> re.Pattern[bytes]:
    names = "|".join(sorted(inert - {field}))
    value = rf'"({_STRING})"|({_NUMBER})(?![0-9.eE])|(?(1)\[({_LIST})\]|(?!))'
    pattern = rf'"(?:({field})|{names or "(?!)"})": ?(?:{value})'
    return re.compile(pattern.encode())


@lru_cache(maxsize=512)
def _patterns(sizes: tuple[int, ...], holes: tuple[str, ...], payload: int) -> tuple[re.Pattern[bytes], ...]:
    """One that matches a frame and then its like, and one that picks the payload out of each."""
    parts = list(enumerate(zip(sizes, (*holes, ""), strict=True)))
    first = "".join(f"(.{{{size}}}){hole}" for _, (size, hole) in parts)
    again = "".join(f"(?:\\{at + 1}){hole}" for at, (_, hole) in parts)
    picking = "".join(f".{{{size}}}" + (f"({hole})" if at == payload else hole) for at, (size, hole) in parts)
    return tuple(re.compile(each.encode(), re.DOTALL) for each in (f"{first}(?:{again}|(?!))*+", picking))


@dataclass(slots=True)
class Shape:
    frame: bytes
    repeating: re.Pattern[bytes]
    picking: re.Pattern[bytes]
    reach: int

    @classmethod
    def of(cls, raw: bytes, field: str, inert: frozenset[str], *, is_list: bool = False) -> "Shape | None":
        """The shape of a frame whose payload was read from the member `field`, if it has a safe one."""
        # What follows can lengthen a frame that ends in CR, and an array opens only once.
        if len(raw) > _MAX_FRAME_BYTES or raw.endswith(b"\r") or raw.lstrip().startswith(b"["):
            return None
        holes: list[str] = []
        literals, payloads, position = [], [], 0
        for member in _members(inert, field).finditer(raw):
            group = member.lastindex or 0
            if member[1] and _HOLES[group] is (_LIST if is_list else _STRING):
                payloads.append(len(holes))
            start, end = member.span(group)
            literals.append(raw[position:start])
            holes.append(_HOLES[group])
            position = end
        literals.append(raw[position:])
        # With no escape outside the holes, every quote is structural and no key has a second spelling.
        around = b"".join(literals)
        if b"\\" in around or around.count(f'"{field}"'.encode()) != 1 or around.count(b"data:") > 1:
            return None
        if len(payloads) != 1 or len(holes) > _MAX_HOLES:
            return None
        repeating, picking = _patterns(tuple(map(len, literals)), tuple(holes), payloads[0])
        return cls(raw, repeating, picking, _MAX_LIST_RUN_BYTES if is_list else 2**40)

    def run(self, buffer: bytes, start: int) -> bytes:
        """The frames of this shape that stand in `buffer` from `start`."""
        size = len(self.frame)
        if start < size or not buffer.startswith(self.frame, start - size):
            buffer, start = self.frame + buffer[start : start + self.reach], size
        found = self.repeating.match(buffer, start - size, start + self.reach)
        assert found is not None
        run = buffer[start : found.end()]
        if not run.isascii():
            try:
                run.decode()
            except UnicodeDecodeError:
                return b""
        return run

    def payloads(self, run: bytes) -> list[bytes]:
        """Each frame's payload as it was written, without its quotes or brackets."""
        return self.picking.findall(run)
