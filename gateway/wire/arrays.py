"""A streamed JSON array. Each element is a frame, together with the punctuation before it."""

import re

from gateway.wire.faults import FaultError, Reason, malformed
from gateway.wire.frames import Frame, Framer
from gateway.wire.offer import Framing

_STRING_BODY = rb'(?:[^"\\]++|\\.)*'
_REST_OF_STRING = re.compile(_STRING_BODY, re.DOTALL)
_UP_TO_BRACE = re.compile(rb'(?:[^"{}]++|"' + _STRING_BODY + rb'")*', re.DOTALL)
_SPACE = re.compile(rb"[ \t\r\n]*")

# The punctuation read since the last element, or since the start: what may come next.
_EXPECTED = {b"": b"[", b"[": b"{]", b"}": b",]", b",": b"{", b"]": b""}


class ArrayFramer(Framer):
    framing = Framing.ARRAY

    def __init__(self) -> None:
        super().__init__()
        self._mark = b""
        self._depth = 0
        self._in_string = False

    def next_frame(self) -> Frame | None:
        buffer, at = self._buffer, self._position
        while True:
            pattern = _SPACE if not self._depth else _REST_OF_STRING if self._in_string else _UP_TO_BRACE
            passed = pattern.match(buffer, at)
            assert passed is not None
            at = passed.end()
            mark = buffer[at : at + 1]
            if not mark or (self._in_string and mark == b"\\"):
                self._set_aside(at)
                return None
            at += 1
            if self._step(mark):
                raw = self._cut(at)
                return Frame(raw, memoryview(raw)[raw.index(b"{") :])

    def finish(self) -> Frame:
        if self._mark != b"]":
            raise FaultError(Reason.STREAM_INCOMPLETE, "the body ended inside its JSON array")
        return Frame(self._cut(len(self._buffer)), last=True)

    def _step(self, mark: bytes) -> bool:
        """Take one structural byte, and say whether it ended an element."""
        if not self._depth:
            if mark not in _EXPECTED[self._mark]:
                raise malformed("the body is not a JSON array of objects")
            self._mark = b"}" if mark == b"{" else mark
            self._depth = int(mark == b"{")
            return False
        if mark == b'"':
            self._in_string = not self._in_string
            return False
        self._depth += 1 if mark == b"{" else -1
        return not self._depth
