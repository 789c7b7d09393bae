"""Feeding a guard so that no response, however heavy, pauses the other streams for long."""

import asyncio
from time import monotonic

from gateway.guard import Guard

# Tiny frames cost over a microsecond a byte, so a read is judged in steps, with turns for others between.
_STEP_BYTES = 64 * 1024
_TURN_SECONDS = 0.02

# One step can still be long: it may end a large frame or document, or compile or apply a large schema.
# Past these sizes it runs in a thread, which gives up the GIL every few milliseconds.
_FRAME_BYTES = 96 * 1024
_DOCUMENT_BYTES = 512 * 1024
_SCHEMA_BYTES = 48 * 1024
_SCHEMA_TIMES_DOCUMENT_BYTES = 200_000_000


class Judging:
    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._spent = 0.0
        schema = max(len(text) or _SCHEMA_BYTES for text in guard.batch.offer.schema_texts)
        self._room = (
            0 if schema >= _SCHEMA_BYTES else min(_DOCUMENT_BYTES, _SCHEMA_TIMES_DOCUMENT_BYTES // schema)
        )

    def is_quick(self, size: int) -> bool:
        """Whether the guard may simply be fed a read of this size."""
        guard = self._guard
        unfinished = guard.received - guard.judged
        return (
            size <= _STEP_BYTES
            and unfinished <= _FRAME_BYTES
            and size + unfinished + guard.batch.text_size <= self._room
        )

    async def feed(self, data: bytes, *, is_last: bool) -> bytes:
        shown = []
        for start in range(0, len(data) or 1, _STEP_BYTES):
            began, step = monotonic(), data[start : start + _STEP_BYTES]
            ends = is_last and start + _STEP_BYTES >= len(data)
            if self.is_quick(len(step)):
                shown.append(self._step(step, ends))
            else:
                shown.append(await asyncio.to_thread(self._step, step, ends))
            self._spent += monotonic() - began
            if self._spent > _TURN_SECONDS:
                self._spent = 0
                await asyncio.sleep(0)
        return b"".join(shown)

    def _step(self, data: bytes, ends: bool) -> bytes:
        shown = self._guard.feed(data)
        if ends:
            self._guard.finish()
        return shown
