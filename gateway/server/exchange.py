"""One client request, from its first attempt to the release or the refusal."""

import asyncio
import re
import secrets
from itertools import chain

from gateway.guard import Decision, Guard
from gateway.server import settling
from gateway.server.attempt import Attempt
from gateway.server.budget import Lease
from gateway.server.client import Client
from gateway.server.errors import error_response
from gateway.server.logs import described
from gateway.server.requests import Reading
from gateway.server.retries import Retries, policy_for
from gateway.server.services import Services
from gateway.server.transport import Outbound
from gateway.server.watch import Watch
from gateway.wire.faults import Fault, Reason, printable

ID_HEADER = "x-callgate-id"

_TRACEPARENT = re.compile(r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
_SECONDS_BETWEEN_READS = 0.1


class Exchange:
    def __init__(
        self, services: Services, client: Client, lease: Lease, outbound: Outbound, reading: Reading
    ) -> None:
        self._services = services
        self._client = client
        self._lease = lease
        self._route = outbound.route
        self._reading = reading
        self._policy = policy_for(outbound.route.upstream.policy, reading.offer)
        self._retries = Retries(outbound, self._policy.retries)
        trace = outbound.headers.get("traceparent", "")
        self._traceparent = trace if _TRACEPARENT.fullmatch(trace) else None
        self._id = client.own_headers[ID_HEADER] = secrets.token_hex(8)
        self._attempt = self._new_attempt(1)

    async def run(self) -> None:
        watch = Watch(self._services, self._client, self._policy.heartbeat_seconds)
        try:
            while True:
                attempt = watch.attempt = self._attempt
                await self._make(attempt)
                if not attempt.decision.retried:
                    return await self._conclude(attempt)
                self._attempt = self._new_attempt(attempt.decision.attempt + 1)  # now, for `stop` to find
                await self._retries.prepare(attempt)
        except ConnectionError:
            self._client.abort()
        finally:
            watch.stop()

    def stop(self) -> None:
        """The gateway is shutting down."""
        self._retries.left = 0
        self._attempt.interrupt(
            Fault(Reason.STREAM_INCOMPLETE, "the gateway is shutting down"), is_broken=True
        )

    def _new_attempt(self, number: int) -> Attempt:
        route, offer = self._route, self._reading.offer
        decision = Decision(
            id=self._id,
            upstream=route.upstream.name,
            dialect=route.dialect.name if route.dialect else None,
            model=printable(offer.model) if offer else "",
            mode=self._policy.mode,
            fault=self._reading.fault,
            attempt=number,
            traceparent=self._traceparent,
        )
        return Attempt(self._services, self._client, self._lease, self._policy, decision)

    async def _make(self, attempt: Attempt) -> None:
        """Run an attempt and report its decision, once, whatever becomes of the client."""
        has_left = True
        try:
            if attempt.failure is None and (self._reading.fault is None or self._policy.mode == "observe"):
                await attempt.run(self._retries.take, self._reading.offer)
            has_left = False
        except ConnectionError:
            raise
        except Exception as error:
            has_left = False
            self._crashed(attempt, error)
        finally:
            is_slow = attempt.capture is not None or bool(self._policy.validators)
            settled = self._services.spawn(self._settle(attempt, has_left)) if is_slow else None
            if settled is None:
                self._decide(attempt, has_left)
                self._report(attempt)
        has_extensions = self._policy.validators or self._policy.on_capture
        if settled is None or (attempt.is_relaying and attempt.ended and has_extensions):
            return  # an observer's validators and hook keep nobody waiting
        if attempt.unsent:
            await self._client.send(attempt.unsent)
            attempt.unsent = b""
        await asyncio.shield(settled)

    async def _settle(self, attempt: Attempt, has_left: bool) -> None:
        try:
            await settling.validate(self._services, attempt)
            self._decide(attempt, has_left)
            await settling.record(self._services, attempt)
        except Exception as error:
            self._crashed(attempt, error)
        self._decide(attempt, has_left)
        self._report(attempt)

    def _crashed(self, attempt: Attempt, error: Exception) -> None:
        self._services.log.error("internal_error", id=self._id, **described(error))
        attempt.failure = attempt.failure or Fault(Reason.INTERNAL_ERROR, "the gateway failed")

    def _decide(self, attempt: Attempt, has_left: bool) -> None:
        attempt.decide()
        decision = attempt.decision
        decision.retried = not has_left and self._retries.would_help(attempt)
        decision.status = self._client.status
        if decision.status is None and not (has_left or decision.retried):
            fault = None if decision.bytes_forwarded else decision.fault
            decision.status = attempt.refusal(fault)[0] if fault else attempt.status

    def _report(self, attempt: Attempt) -> None:
        if attempt.guard is not None and attempt.guard.crash is not None:
            self._services.log.error("internal_error", id=self._id, **described(attempt.guard.crash))
        self._services.report(attempt.decision, self._policy)

    async def _conclude(self, attempt: Attempt) -> None:
        guard, client, fault = attempt.guard, self._client, attempt.decision.fault
        if attempt.is_relaying:
            return await client.end() if attempt.ended else client.abort()
        if fault is None:
            assert guard is not None
            return await client.end(
                chain([attempt.unsent], guard.release()), len(attempt.unsent) + guard.held
            )
        if attempt.unsent:
            await client.send(attempt.unsent)
        if client.status is None:
            status, headers = attempt.refusal(fault)
            return await client.answer(
                error_response(self._route.dialect, status, fault.reason, fault.message, headers)
            )
        return await self._refuse_in_stream(attempt, fault)

    async def _refuse_in_stream(self, attempt: Attempt, fault: Fault) -> None:
        dialect, offer = self._route.dialect, self._reading.offer
        assert dialect is not None and offer is not None
        guard = attempt.guard or Guard(dialect, offer, self._policy)
        *first, last = guard.refusal(fault)
        for piece in first:
            await self._client.send(piece)
            await asyncio.sleep(_SECONDS_BETWEEN_READS)
        await self._client.end([last])
