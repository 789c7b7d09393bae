"""One client request, from its first attempt to the release or the refusal."""

import asyncio
import json
import re
import secrets
from dataclasses import replace
from itertools import chain

from gateway.guard import Decision, Guard, Policy
from gateway.guard.feedback import note_for
from gateway.server import settling
from gateway.server.attempt import Attempt
from gateway.server.budget import Lease
from gateway.server.client import Client
from gateway.server.errors import error_response
from gateway.server.logs import described
from gateway.server.requests import Reading
from gateway.server.services import Services
from gateway.server.transport import Outbound
from gateway.server.watch import Watch
from gateway.wire import documents
from gateway.wire.faults import Fault, Reason, printable
from gateway.wire.offer import Offer

ID_HEADER = "x-callgate-id"

_TRACEPARENT = re.compile(r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
_SECONDS_BETWEEN_READS = 0.1
_SECONDS_BEFORE_RECONNECTING = 0.2


class Exchange:
    def __init__(
        self, services: Services, client: Client, lease: Lease, outbound: Outbound, reading: Reading
    ) -> None:
        self._services = services
        self._client = client
        self._lease = lease
        self._route = outbound.route
        self._reading = reading
        self._policy = _policy_for(outbound.route.upstream.policy, reading.offer)
        self._next = [outbound]
        self._original = outbound if self._policy.retries else None
        self._latest = self._original
        trace = outbound.headers.get("traceparent", "")
        self._traceparent = trace if _TRACEPARENT.fullmatch(trace) else None
        self._id = client.own_headers[ID_HEADER] = secrets.token_hex(8)
        self._attempt = self._new_attempt(1)
        self._stopping = False

    async def run(self) -> None:
        watch = Watch(self._services, self._client, self._policy.heartbeat_seconds)
        try:
            while True:
                attempt = watch.attempt = self._attempt
                await self._make(attempt)
                if not attempt.decision.retried:
                    return await self._conclude(attempt)
                await self._prepare_retry(attempt)
        except ConnectionError:
            self._client.abort()
        finally:
            watch.stop()

    def stop(self) -> None:
        """The gateway is shutting down."""
        self._stopping = True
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
                await attempt.run(self._next, self._reading.offer)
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
        if settled is None or (attempt.is_relaying and self._policy.validators and attempt.ended):
            return  # an observer's validators keep nobody waiting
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
            attempt.decision.retried = False
        self._decide(attempt, has_left)
        self._report(attempt)

    def _crashed(self, attempt: Attempt, error: Exception) -> None:
        self._services.log.error("internal_error", id=self._id, **described(error))
        attempt.failure = attempt.failure or Fault(Reason.INTERNAL_ERROR, "the gateway failed")

    def _decide(self, attempt: Attempt, has_left: bool) -> None:
        attempt.decide()
        decision = attempt.decision
        decision.retried = not has_left and self._deserves_retry(attempt)
        decision.status = self._client.status
        if decision.status is None and not (has_left or decision.retried):
            is_open = decision.fault is None or decision.bytes_forwarded
            decision.status = attempt.status if is_open else _refusal_status(attempt)

    def _report(self, attempt: Attempt) -> None:
        if attempt.guard is not None and attempt.guard.crash is not None:
            self._services.log.error("internal_error", id=self._id, **described(attempt.guard.crash))
        self._services.report(attempt.decision, self._policy)

    def _deserves_retry(self, attempt: Attempt) -> bool:
        decision, offer = attempt.decision, self._reading.offer
        if decision.fault is None or offer is None or self._original is None or self._stopping:
            return False
        if decision.attempt > self._policy.retries or decision.bytes_forwarded or attempt.rejection:
            return False
        if attempt.guard is None:
            return attempt.status is None and attempt.is_broken
        if decision.fault.reason is Reason.STREAM_INCOMPLETE:
            return True
        return self._original.method == "POST" and note_for(decision.fault, offer) is not None

    async def _prepare_retry(self, attempt: Attempt) -> None:
        fault, guard = attempt.decision.fault, attempt.guard
        assert fault is not None and self._original is not None and self._latest is not None
        self._attempt = self._new_attempt(attempt.decision.attempt + 1)  # now, so that `stop` finds it
        if note := guard and note_for(fault, guard.batch.offer):
            self._latest = await asyncio.to_thread(_with_note, self._original, note)
        else:
            await asyncio.sleep(_SECONDS_BEFORE_RECONNECTING * attempt.decision.attempt)
        self._next.append(self._latest)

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
            rejection = attempt.rejection
            headers = {**attempt.upstream_ids, **(rejection.headers if rejection else {})}
            status = _refusal_status(attempt)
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


def _policy_for(policy: Policy, offer: Offer | None) -> Policy:
    if not policy.retries or offer is None:
        return policy
    if policy.mode == "observe":
        return replace(policy, retries=0)
    # Text that has been shown cannot be withdrawn.
    return replace(policy, text="buffered") if offer.invites_calls or offer.output is not None else policy


def _refusal_status(attempt: Attempt) -> int:
    fault = attempt.decision.fault
    assert fault is not None
    return attempt.rejection.status if attempt.rejection and fault is attempt.failure else fault.reason.status


def _with_note(outbound: Outbound, note: str) -> Outbound:
    assert outbound.route.dialect is not None
    request = outbound.route.dialect.with_note(documents.load_exact(outbound.plain_body), note)
    body = json.dumps(request, separators=(",", ":")).encode()
    headers = outbound.headers.copy()
    for name in ("Content-Encoding", "Idempotency-Key"):  # the key would fetch the refused answer again
        headers.popall(name, None)
    return replace(outbound, headers=headers, body=body, plain_body=body)
