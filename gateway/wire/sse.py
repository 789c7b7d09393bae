"""Server-sent events, read as strictly as is needed for all clients to see the same frames."""

import codecs
import re
from collections.abc import Iterator

from gateway.wire.documents import MAX_ONE_GO_BYTES
from gateway.wire.extents import Bytes, decoded
from gateway.wire.faults import malformed
from gateway.wire.frames import Frame, Framer
from gateway.wire.offer import Framing

# A blank line. After "\n\r" the next byte is awaited, so that CRLF is never cut in two.
_FRAME_END = re.compile(rb"\n(?:\n|\r\n|\r(?=[^\n]))|\r\r")
# What nearly every frame is. `_parse` would read it the same way.
_USUAL_FRAME = re.compile(rb"(?:event: ([a-z_.]++)\n|)data: (\{.*\})\n\n")
_OTHER_LINE_END = re.compile("[\v\f\x1c-\x1e\x85\u2028\u2029]")  # some clients end a line at these too
_IGNORED_LINE = re.compile(r":.*|(?:id|retry):.*|[\w-]+(?::[^{]*)?|[ \t]*", re.ASCII)


class SseFramer(Framer):
    framing = Framing.SSE

    def __init__(self) -> None:
        super().__init__()
        self._first = True
        self._has_cr = False

    def feed(self, data: bytes) -> None:
        super().feed(data)
        self._has_cr = b"\r" in self._buffer

    def next_frame(self) -> Frame | None:
        buffer = self._buffer
        if self._position == len(buffer):
            self._buffer, self._position = b"", 0
            return None
        if self._has_cr:
            blank = _FRAME_END.search(buffer, self._position)
            end = blank.end() if blank else 0
        else:
            end = buffer.find(b"\n\n", self._position) + 2
        if end < 2:
            self._set_aside(len(buffer) - 2)  # a blank line may begin in the last two bytes
            return None
        if not (self.begun or self._has_cr) and (
            usual := _USUAL_FRAME.fullmatch(buffer, self._position, end)
        ):
            self._position, self._first = end, False
            return Frame(usual[0], usual[2], usual[1])
        return self._parse(self._cut(end))

    def finish(self) -> Frame | None:
        if not self.unread:
            return None
        frame = self._parse(self._cut(len(self._buffer)))
        frame.last = frame.doubtful = True
        return frame

    def _parse(self, raw: bytes) -> Frame:
        frame = Frame(raw)
        if self._first:
            self._first = False
            frame.doubtful = raw.startswith(codecs.BOM_UTF8)
            raw = raw.removeprefix(codecs.BOM_UTF8)
        data = []
        for line in raw.splitlines() if len(raw) <= MAX_ONE_GO_BYTES else _lines(raw):
            if line[:5] == b"data:":
                data.append(line[5:])
            elif line[:6] in (b"event:", b"event") and (name := bytes(line[6:])).isascii():
                frame.event = name.removeprefix(b" ")
            elif line and not _is_ignored(line):
                frame.data, frame.bare = raw, True
                return frame
        if len(data) == 1 and type(data[0]) is memoryview:
            frame.data = data[0]
        elif data:
            frame.data = b"\n".join(data).strip(b" \t\n") or None
        return frame


def _lines(raw: bytes) -> Iterator[Bytes]:
    """`splitlines` in short steps, give or take empty lines. A very long line is not copied."""
    at = 0
    while at < len(raw):
        end = min((found for mark in b"\r\n" if (found := raw.find(mark, at)) >= 0), default=len(raw))
        if end - at > MAX_ONE_GO_BYTES:
            yield memoryview(raw)[at:end]
        else:
            end = max(end, *(raw.rfind(mark, at, at + MAX_ONE_GO_BYTES) for mark in b"\r\n"))
            yield from raw[at:end].splitlines()
        at = end + 1


def _is_ignored(line: Bytes) -> bool:
    """Whether every client passes over this line."""
    opening = ""
    try:
        for text in decoded(line):
            parts = _OTHER_LINE_END.split(opening + text)
            if not all(map(_IGNORED_LINE.fullmatch, parts)):
                return False
            # This much of a long line says what may follow.
            opening = parts[-1][: len("retry:")] + ":" * (":" in parts[-1])
    except UnicodeDecodeError:
        raise malformed("the stream is not valid UTF-8") from None
    return True
