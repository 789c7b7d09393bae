"""The request for each attempt: the client's own first, and then one that tells the model what was wrong."""

import asyncio
from dataclasses import replace
from io import BytesIO

from gateway.guard import Policy
from gateway.guard.feedback import note_for
from gateway.server.attempt import Attempt
from gateway.server.transport import Outbound
from gateway.wire import documents
from gateway.wire.faults import Reason
from gateway.wire.offer import Offer
from gateway.wire.writing import written

_SECONDS_BEFORE_RECONNECTING = 0.2


def policy_for(policy: Policy, offer: Offer | None) -> Policy:
    """The upstream's policy, as retries bear on it for this request."""
    if not policy.retries:
        return policy
    if offer is None or policy.mode == "observe":
        return replace(policy, retries=0)
    # Text that has been shown cannot be withdrawn.
    return replace(policy, text="buffered") if offer.invites_calls or offer.output is not None else policy


class Retries:
    def __init__(self, outbound: Outbound, allowed: int) -> None:
        self.left = allowed
        self._next: Outbound | None = outbound
        self._original = outbound if allowed else None

    def take(self) -> Outbound:
        """With no retry left it is not kept, so a large request does not last as long as its stream."""
        outbound = self._next
        assert outbound is not None
        self._next = outbound if self.left else None
        return outbound

    def would_help(self, attempt: Attempt) -> bool:
        fault, guard = attempt.decision.fault, attempt.guard
        if self.left <= 0 or fault is None or attempt.decision.bytes_forwarded or attempt.rejection:
            return False
        if guard is None:
            return attempt.status is None and attempt.is_broken
        return fault.reason is Reason.STREAM_INCOMPLETE or self._note(attempt) is not None

    async def prepare(self, discarded: Attempt) -> None:
        assert self._original is not None
        self.left -= 1
        if note := self._note(discarded):
            self._next = await asyncio.to_thread(_with_note, self._original, note)
        else:
            await asyncio.sleep(_SECONDS_BEFORE_RECONNECTING * discarded.decision.attempt)

    def _note(self, attempt: Attempt) -> str | None:
        guard = attempt.guard
        if guard is None or guard.fault is None or self._original is None or self._original.method != "POST":
            return None
        return note_for(guard.fault, guard.batch.offer)


def _with_note(outbound: Outbound, note: str) -> Outbound:
    assert outbound.route.dialect is not None
    request = outbound.route.dialect.with_note(documents.load_exact(outbound.plain_body, lazy=True), note)
    buffer = BytesIO()
    buffer.writelines(written(request, len(outbound.plain_body)))
    body = buffer.getvalue()
    headers = outbound.headers.copy()
    for name in ("Content-Encoding", "Idempotency-Key"):  # the key would fetch the refused answer again
        headers.popall(name, None)
    return replace(outbound, headers=headers, body=body, plain_body=body)
