"""Hold or forward: which bytes may go to the client before the verdict."""

from collections import deque
from collections.abc import Iterator

# Releasing joins held frames into writes of about this size, so it never doubles the memory in use.
_RELEASE_BYTES = 256 * 1024

# What a frame does to the flow, as bits. An enum's operators would cost more than reading the frame.
SHOWS = 1
FINISHES = 2
"""Held, unless more text follows."""
HOLDS = 4


class Holding:
    def __init__(self, *, buffered: bool, keep: bool) -> None:
        self.size = 0
        self.forwarded = 0
        self.last_shown = b""
        """Bytes that end with the last data frame forwarded."""
        self.locked = buffered
        """Nothing more flows before the verdict."""
        self.outgoing: list[bytes] = []
        self._keep = keep
        self._opened = False
        self._finishing = False
        self._held: deque[bytes] = deque()
        self._last_held = b""

    def add(self, raw: bytes, effect: int, has_data: bool) -> None:
        if effect >= HOLDS:
            self.locked = True
        elif not self.locked:
            if effect & SHOWS:
                self._opened, self._finishing = True, False
                if self.size:
                    self._let_go()
            if effect & FINISHES:
                self._finishing = True
            elif self._opened and not self._finishing:
                self.outgoing.append(raw)
                self.forwarded += len(raw)
                self.last_shown = raw if has_data else self.last_shown
                return
            elif has_data and not self._finishing:
                self._last_held = raw
        self.size += len(raw)
        if self._keep:
            self._held.append(raw)

    def open(self) -> None:
        """Stop waiting for visible content, and let the contentless opening frames go."""
        if not (self._opened or self.locked or self._finishing):
            self._opened = True
            self._let_go()

    def release(self) -> Iterator[bytes]:
        held = self._held
        while held:
            pieces, size = [], 0
            while held and size < _RELEASE_BYTES:
                pieces.append(held.popleft())
                size += len(pieces[-1])
            yield b"".join(pieces)

    def _let_go(self) -> None:
        self.outgoing += self._held
        self.forwarded += self.size
        self.last_shown = self._last_held or self.last_shown
        self._held.clear()
        self.size, self._last_held = 0, b""
