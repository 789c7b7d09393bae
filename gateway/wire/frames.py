"""A frame, and the buffer that the three framings cut frames from."""

from dataclasses import dataclass
from io import BytesIO

from gateway.wire.extents import Bytes
from gateway.wire.offer import Framing
from gateway.wire.shapes import Shape

WHITESPACE = b" \t\r\n"


@dataclass(slots=True)
class Frame:
    raw: bytes
    """The original bytes. A body is exactly its frames' `raw`, in order."""
    data: Bytes | None = None
    event: bytes | None = None
    doubtful: bool = False
    """Some clients read this frame and others drop it."""
    bare: bool = False
    """`data` is text in an SSE stream that stands in no field."""
    last: bool = False
    """The end of the body cut this frame off from whatever would have closed it."""


class Framer:
    """Cuts bytes into frames. The cuts never depend on how the bytes were split into reads."""

    framing: Framing

    def __init__(self) -> None:
        self._buffer = b""
        self._position = 0
        # The start of an unfinished frame, from earlier reads. It is neither scanned nor copied again.
        self._begun = BytesIO()
        self.begun = 0

    @property
    def unread(self) -> int:
        return self.begun + len(self._buffer) - self._position

    def feed(self, data: bytes) -> None:
        self._buffer, self._position = self._buffer[self._position :] + data, 0

    def next_frame(self) -> Frame | None:
        raise NotImplementedError

    def finish(self) -> Frame | None:
        """What is left at the end of the body."""
        raise NotImplementedError

    def peek_run(self, shape: Shape) -> bytes:
        """The next frames, as far as they have this shape."""
        return b"" if self.begun else shape.run(self._buffer, self._position)

    def skip(self, size: int) -> None:
        self._position += size

    def _cut(self, end: int) -> bytes:
        raw = self._buffer[self._position : end]
        self._position = end
        if self.begun:
            self._begun.write(raw)
            raw, self._begun, self.begun = self._begun.getvalue(), BytesIO(), 0
        return raw

    def _set_aside(self, end: int) -> None:
        if end > self._position:
            self.begun += self._begun.write(self._buffer[self._position : end])
            self._position = end
        self._buffer, self._position = self._buffer[self._position :], 0


class BodyFramer(Framer):
    """A plain JSON body: one frame."""

    framing = Framing.BODY

    def next_frame(self) -> None:
        self._set_aside(len(self._buffer))

    def finish(self) -> Frame:
        raw = self._cut(len(self._buffer))
        return Frame(raw, raw, last=True)
