"""Hold or forward: which bytes may go to the client before the verdict."""

from collections import deque
from collections.abc import Iterator

_BLOCK_BYTES = 64 * 1024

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
        self._opening = bytearray()
        """Contentless frames from before anything was shown or held."""
        self._last_opening = b""
        self._finishing = False
        self._held: deque[bytes] = deque()
        self._tail = bytearray()
        """Small held frames, gathered so that each does not cost an object."""

    def add(self, raw: bytes, effect: int, has_data: bool) -> None:
        if effect >= HOLDS:
            self.locked = True
        elif not self.locked:
            if effect & SHOWS and (self._finishing or not self._opened):
                self._let_go()
            if effect & FINISHES:
                self._finishing = True
            elif not self._finishing:
                return self._flow(raw, has_data)
        self.size += len(raw)
        if self._keep:
            self._hold(raw)
        return None

    @property
    def is_flowing(self) -> bool:
        return self._opened and not (self.locked or self._finishing)

    def count_as_shown(self, raw: bytes, has_data: bool = True) -> None:
        self.forwarded += len(raw)
        self.last_shown = raw if has_data else self.last_shown

    def open(self) -> None:
        """Stop waiting for visible content, and let the contentless opening frames go."""
        self._opened = True
        opening, self._opening = bytes(self._opening), bytearray()
        if opening:
            self.size -= len(opening)
            self._flow(opening, has_data=False)
            self.last_shown = self._last_opening

    def release(self) -> Iterator[bytes]:
        yield bytes(self._opening)
        self._close_tail()
        while self._held:
            yield self._held.popleft()

    def _flow(self, raw: bytes, has_data: bool) -> None:
        if self._opened:
            self.outgoing.append(raw)
            self.count_as_shown(raw, has_data)
        else:
            self._opening += raw
            self.size += len(raw)
            self._last_opening = raw if has_data else self._last_opening

    def _hold(self, raw: bytes) -> None:
        if len(raw) >= _BLOCK_BYTES // 2:
            self._close_tail()
            self._held.append(raw)
        else:
            self._tail += raw
            if len(self._tail) >= _BLOCK_BYTES:
                self._close_tail()

    def _close_tail(self) -> None:
        if self._tail:
            self._held.append(bytes(self._tail))
            self._tail.clear()

    def _let_go(self) -> None:
        self.open()
        self.outgoing += self.release()
        self.forwarded += self.size
        self.size, self._finishing = 0, False
