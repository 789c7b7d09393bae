"""The layout of an input, and the ways in which its body is split into reads."""

import json
import random
import re
import zlib
from typing import Any, NamedTuple

# A body longer than this is not read byte by byte, which would leave little time for anything else.
SINGLY_BYTES = 600
FRAME_END = re.compile(rb"(?<=\n\n)|(?<=\n\r\n)")


class Input(NamedTuple):
    options: bytes
    head: bytes
    body: bytes

    @classmethod
    def parse(cls, data: bytes) -> "Input":
        return cls(*(data.split(b"\n", 2) + [b""] * 2)[:3])

    def option(self, position: int, choices: list[Any]) -> Any:
        """Each byte of the first line picks from one list, and "0" picks its first entry."""
        digit = self.options[position : position + 1] or b"0"
        return choices[(digit[0] - ord("0")) % len(choices)]

    def splits(self) -> list[list[bytes]]:
        """The body in short reads, in long ones, and frame by frame. The same input is always cut alike."""
        rng = random.Random(zlib.crc32(self.body))
        short = 1 if len(self.body) <= SINGLY_BYTES else 40
        return [_cut(self.body, rng, short), _cut(self.body, rng, 1500), FRAME_END.split(self.body)]


def compose(options: str, head: Any, body: bytes) -> bytes:
    return f"{options}\n{json.dumps(head)}\n".encode() + body


def _cut(body: bytes, rng: random.Random, longest: int) -> list[bytes]:
    reads, start = [], 0
    while start < len(body):
        end = start + 1 + int(rng.random() * min(longest, len(body)))
        reads.append(body[start:end])
        start = end
    return reads
