"""One timer for each exchange: heartbeats, a silent upstream, a client that has stopped reading.

A timeout on every read and write would cost more than the guard does.
"""

import asyncio
from contextlib import suppress
from time import monotonic

from gateway.server.attempt import Attempt
from gateway.server.client import Client
from gateway.server.services import Services
from gateway.wire.faults import Fault, Reason
from gateway.wire.offer import Framing

_TIMER_SLACK_SECONDS = 0.005  # timers can fire a little early


class Watch:
    def __init__(self, services: Services, client: Client, heartbeat_seconds: float) -> None:
        self.attempt: Attempt | None = None
        self._services = services
        self._client = client
        self._heartbeat = heartbeat_seconds
        self._limits = limits = services.settings.limits
        self._period = min(
            heartbeat_seconds, limits.upstream_silence_seconds / 4, limits.client_stall_seconds / 4
        )
        self._loop = asyncio.get_running_loop()
        self._timer = self._loop.call_later(self._period, self._tick)

    def stop(self) -> None:
        self._timer.cancel()
        self.attempt = None

    def _tick(self) -> None:
        now, client, attempt = monotonic(), self._client, self.attempt
        silence = self._limits.upstream_silence_seconds
        until_beat = client.wrote_at + self._heartbeat - now
        if client.writing:
            if now - client.wrote_at >= self._limits.client_stall_seconds:
                self._services.log.warning("client_stalled", id=attempt and attempt.decision.id)
                client.abort()
        elif (
            attempt is not None
            and attempt.waiting_since is not None
            and now - attempt.waiting_since >= silence
        ):
            sentence = f"the upstream sent nothing for {silence:g} s (limits.upstream_silence_seconds)"
            attempt.interrupt(Fault(Reason.STREAM_INCOMPLETE, sentence), is_broken=True)
        elif until_beat <= _TIMER_SLACK_SECONDS:
            self._services.spawn(self._beat())
        is_beat_next = _TIMER_SLACK_SECONDS < until_beat < self._period
        self._timer = self._loop.call_later(until_beat if is_beat_next else self._period, self._tick)

    async def _beat(self) -> None:
        attempt, client = self.attempt, self._client
        # Only while the attempt waits for the upstream: then nothing else is using the guard or the client.
        if attempt is None or attempt.waiting_since is None or attempt.passes_through:
            return
        guard = attempt.guard
        assert guard is not None
        if guard.framing is Framing.BODY:
            return
        data = guard.open() or (guard.heartbeat() if attempt.heard_at > client.wrote_at else b"")
        if data or client.status is None:
            with suppress(ConnectionError):
                await client.send_at_once(data)
