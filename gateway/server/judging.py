"""Feeding a guard so that no response, however heavy, pauses the other streams for long.

The event loop does a bounded amount of work on each read. What is left is done in a thread, which gives up
the GIL every few milliseconds.
"""

import asyncio
from time import monotonic

from gateway.guard import Guard

# The effort for one read, in bytes of JSON, which cost a microsecond each at worst.
_EFFORT = 96 * 1024
# Ending a document validates all of it, and a larger schema makes each byte dearer.
_DOCUMENT_BYTES = 512 * 1024
_SCHEMA_BYTES = 16 * 1024
_SCHEMA_TIMES_JSON_BYTES = 200_000_000
# Reads that are ready follow one another without a pause, so now and then one is made.
_TURN_SECONDS = 0.02


class Judging:
    def __init__(self, guard: Guard) -> None:
        self.seconds = 0.0
        self._guard = guard
        self._next_turn = _TURN_SECONDS
        schema = guard.batch.offer.largest_schema
        room = 0 if schema >= _SCHEMA_BYTES else _SCHEMA_TIMES_JSON_BYTES // schema
        self._effort, self._document_bytes = min(room, _EFFORT), min(room, _DOCUMENT_BYTES)

    def begin(self, data: bytes, is_last: bool) -> tuple[bytes, bool]:
        """What may be sent, and whether `complete` must follow."""
        guard, began = self._guard, monotonic()
        is_heavy = guard.batch.text_size > self._document_bytes
        shown = guard.feed(data, 0 if is_heavy else self._effort)
        if is_last and not (guard.is_behind or is_heavy or guard.received - guard.judged > self._effort):
            guard.finish()
        self.seconds += monotonic() - began
        return shown, guard.is_behind or is_last != guard.ended or self.seconds > self._next_turn

    async def complete(self, is_last: bool) -> bytes:
        guard, began, shown = self._guard, monotonic(), b""
        if guard.is_behind or is_last != guard.ended:
            shown = await asyncio.to_thread(self._catch_up, is_last)
            self.seconds += monotonic() - began
        else:
            await asyncio.sleep(0)
        self._next_turn = self.seconds + _TURN_SECONDS
        return shown

    def _catch_up(self, is_last: bool) -> bytes:
        shown = self._guard.feed(b"")
        if is_last:
            self._guard.finish()
        return shown
