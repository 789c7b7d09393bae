"""What a benchmark sends and expects back, and how hard it pushes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

SERIAL = "@serial@"


@dataclass(frozen=True)
class Exchange:
    path: str
    request: bytes
    frames: Sequence[bytes]
    content_type: str

    @cached_property
    def body(self) -> bytes:
        return b"".join(self.frames)

    @cached_property
    def chunks(self) -> list[bytes]:
        """One HTTP chunk a frame. The end of the body travels with the last."""
        chunks = [b"%x\r\n%b\r\n" % (len(frame), frame) for frame in self.frames]
        chunks[-1] += b"0\r\n\r\n"
        return chunks

    @cached_property
    def wire(self) -> bytes:
        return b"".join(self.chunks)


@dataclass(frozen=True)
class Workload:
    exchanges: Sequence[Exchange]
    clients: int = 8
    interval: float = 0  # Seconds before each frame, with one request a client. At 0 the body is one write.
    timed_frames: range = range(0)  # Those of a paced reply whose delay is measured.
    numbered: bool = False  # Whether SERIAL in the request becomes a new number each time.
    settings: str = ""  # callgate's TOML.
