"""Where values end in a JSON text, found a window at a time, so that no step is long or copies much.

Nothing is checked here. An answer about a text that is not JSON is harmless, as parsing then fails.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import cache

Bytes = bytes | memoryview
Span = tuple[int, int]

WINDOW_BYTES = 64 * 1024

# A pattern follows this many levels. Each byte is scanned again for at most as many that it lies in.
_LEVELS = 12
_LONGEST_ESCAPE = len(r"\u0000")

# "|(?!)" mends a possessive group before Python 3.11.5.
_FLAT = r'[^"\[\]{}]++|"[^"]*+"'
_BALANCED = (f"(?:{_FLAT}|[\\[{{]" * _LEVELS) + f"(?:{_FLAT}|(?!))*+" + (r"[\]}]|(?!))*+" * _LEVELS)
_MEMBER = rf'(?:[^"\[\]{{}},]++|"[^"]*+"|[\[{{]{_BALANCED}[\]}}]|(?!))*+'
_MEMBERS = rf"(?:{_MEMBER},|(?!))*+(?:{_MEMBER}[\]}}]|)"
_SPACE = r"[ \t\r\n]*+"
_SHORT_VALUE = rf'[^"\[\]{{}},: \t\r\n]++|"[^"]*+"|[\[{{]{_BALANCED}[\]}}]'
_SHORT_ENTRY = rf'.{_SPACE}(?:("[^"]*+"){_SPACE}:{_SPACE}|)({_SHORT_VALUE}){_SPACE}(?=[,\]}}])'
_STRING_TEXT = r'[^"]*+'


@cache
def _compiled(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.encode())


def decoded(data: Bytes) -> Iterable[str]:
    if len(data) <= WINDOW_BYTES:
        return [str(data, "utf-8")]
    windows = (bytes(data[at : at + WINDOW_BYTES]) for at in range(0, len(data), WINDOW_BYTES))
    return codecs.iterdecode(windows, "utf-8")


class Extents:
    """Each method takes a position between two tokens, unless it says otherwise."""

    def __init__(self, data: Bytes) -> None:
        self.data = data
        self._start = self._stop = 0
        self._window = b""

    def mark(self, at: int) -> bytes:
        """The byte there, which is empty past the end."""
        return bytes(self.data[at : at + 1])

    def after_space(self, at: int) -> int:
        while self.mark(at).isspace() and (end := self._match(_SPACE, at)) > at:
            at = end
        return at

    def after_members(self, at: int) -> int:
        """Past the members or items that fit a window, and past the comma or bracket after the last."""
        return self._match(_MEMBERS, at)

    def after_value(self, at: int) -> int:
        if (end := self._match(_SHORT_VALUE, at)) > at:
            return end
        depth = 0
        while mark := self.mark(at):
            at = self.string_cuts(at)[-1] + 1 if mark == b'"' else at + 1
            depth += (mark in b"[{") - (mark in b"]}")
            if depth <= 0:
                break
            at = self._match(_BALANCED, at)
        return at

    def entries(self, start: int) -> Iterator[tuple[Span, Span]]:
        """Each key and value in the valid object or array there, which has some. An item's key is empty."""
        data, at = self.data, start
        while data[at] not in b"]}":
            if found := self._find(_SHORT_ENTRY, at):
                (_, end), key, value = found.regs
                base = self._start
                key, value, at = (
                    (base + key[0], base + key[1]),
                    (base + value[0], base + value[1]),
                    base + end,
                )
            else:
                key = (at := self.after_space(at + 1)), at
                if data[start] in b"{":
                    key = at, self.after_value(at)
                    at = self.after_space(self.after_space(key[1]) + 1)
                value = at, self.after_value(at)
                at = self.after_space(value[1])
            yield key, value

    def string_cuts(self, at: int) -> list[int]:
        """Places between whole characters in the string that opens there. The last is where it ends."""
        cuts = [at + 1]
        while True:
            end = self._match(_STRING_TEXT, cuts[-1])
            if end == len(self.data) or end < cuts[-1] + WINDOW_BYTES:
                return [*cuts, end]
            cuts.append(self._before_half_character(end))

    def _before_half_character(self, end: int) -> int:
        escape = self._window.rfind(b"\\", end - self._start - _LONGEST_ESCAPE, end - self._start)
        if escape >= 0:
            return self._start + escape
        return next((at for at in range(end, end - 4, -1) if self.data[at] & 0xC0 != 0x80), end)

    def _match(self, pattern: str, at: int) -> int:
        found = self._find(pattern, at)
        return self._start + found.end() if found else at

    def _find(self, pattern: str, at: int) -> re.Match[bytes] | None:
        if at < self._start or (at + WINDOW_BYTES > self._stop and self._stop < len(self.data)):
            self._window = window = bytes(self.data[at : at + 4 * WINDOW_BYTES])
            self._start, self._stop = at, at + len(window)
            if b"\\" in window:
                # Without these two, each quote bounds a string and each backslash opens an escape.
                self._window = window.replace(b"\\\\", b"\\_").replace(b'\\"', b"\\_")
        return _compiled(pattern).match(self._window, at - self._start, at - self._start + WINDOW_BYTES)
