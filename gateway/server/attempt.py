"""One request upstream: reading its answer through the guard, until the body ends or the batch is doomed."""

import asyncio
from collections.abc import Callable, Mapping
from time import monotonic
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from gateway.guard import Decision, Guard, Policy, Verdict
from gateway.server.budget import Lease
from gateway.server.client import Client
from gateway.server.errors import RejectedError
from gateway.server.headers import response_headers
from gateway.server.judging import Judging
from gateway.server.services import Services
from gateway.server.transport import Answer, Outbound
from gateway.wire.faults import Fault, FaultError, Reason, malformed, printable
from gateway.wire.offer import Offer

if TYPE_CHECKING:
    from gateway.recording import Capture


class Attempt:
    def __init__(
        self, services: Services, client: Client, lease: Lease, policy: Policy, decision: Decision
    ) -> None:
        self.decision = decision
        self.policy = policy
        self.guard: Guard | None = None
        """Set once the upstream has answered with something to judge."""
        self.capture: Capture | None = None
        self.failure: Fault | None = None
        """Why the answer could not be read to its end."""
        self.is_broken = False
        """The failure was the connection's, so the same request may well succeed."""
        self.rejection: RejectedError | None = None
        self.status: int | None = None
        self._upstream_ids: dict[str, str] = {}
        self.is_relaying = False
        """The client has had this answer's own headers, and every byte since."""
        self.ended = False
        self.unsent = b""
        """Text that came with the last read, and can share a write with whatever follows."""
        self.waiting_since: float | None = None
        """While it waits for the upstream, since when."""
        self.heard_at = 0.0
        self._services = services
        self._client = client
        self._lease = lease
        self._reserved = 0
        self._began = monotonic()
        self._added = 0.0
        self._judging: Judging | None = None
        self._scope: asyncio.Timeout | None = None

    @property
    def passes_through(self) -> bool:
        """Whether every byte goes to the client as it comes."""
        return self.guard is None or self.policy.mode == "observe"

    async def run(self, take_request: Callable[[], Outbound], offer: Offer | None) -> None:
        """The request is fetched by a function, since an argument would be kept alive to the end."""
        answer = None
        try:
            async with asyncio.timeout(None) as self._scope:
                answer = await self._ask(take_request(), offer)
                await (self._pass_through(answer) if self.passes_through else self._hold(answer))
        except TimeoutError:
            assert self.failure is not None
        except FaultError as error:
            self.failure, self.is_broken = error.fault, error.fault.reason is not Reason.MALFORMED_STREAM
        except RejectedError as error:
            self.rejection = error.with_traceback(None)  # which would keep the held bytes alive
            reason = Reason.LIMIT_EXCEEDED if error.code == Reason.LIMIT_EXCEEDED else Reason.UPSTREAM_FAILED
            self.failure = Fault(reason, error.sentence)
        finally:
            self._scope = self.waiting_since = None
            if answer is not None:
                answer.close()

    def interrupt(self, fault: Fault, *, is_broken: bool) -> None:
        """Stop waiting for the upstream, or do not begin to."""
        if self.failure is None and not self.ended:
            self.failure, self.is_broken = fault, is_broken
            if self._scope is not None:
                self._scope.reschedule(0)

    def refusal(self, fault: Fault) -> tuple[int, dict[str, str]]:
        """The status and headers with which to refuse, while that is still possible."""
        if self.rejection is not None and fault is self.failure:
            return self.rejection.status, {**self._upstream_ids, **self.rejection.headers}
        return fault.reason.status, self._upstream_ids

    def add_time(self, since: float) -> None:
        self._added += monotonic() - since

    def decide(self) -> None:
        """Bring the decision up to date."""
        decision, guard = self.decision, self.guard
        if guard is not None:
            if self.failure is not None:
                guard.fail(self.failure)
            decision.take(guard)
            decision.cancelled_early = not (
                self.ended or self.is_broken or self.passes_through or not guard.fault
            )
            decision.timings["added"] = round(
                (self._added + (self._judging.seconds if self._judging else 0)) * 1000, 3
            )
        else:
            decision.fault = decision.fault or self.failure
            relayed = Verdict.RELAYED if self.ended else Verdict.ABANDONED
            decision.verdict = Verdict.REFUSED if decision.fault else relayed
        self._mark("verdict")

    async def _ask(self, outbound: Outbound, offer: Offer | None) -> Answer:
        self._begin_capture(outbound, offer)
        self._reserved = len(outbound.body) if self.policy.retries or self.capture else 0
        self.waiting_since = monotonic()
        answer = await self._services.transport.send(outbound)
        try:
            self._accept(answer, outbound, offer)
        except BaseException:
            answer.close()
            raise
        return answer

    def _accept(self, answer: Answer, outbound: Outbound, offer: Offer | None) -> None:
        self._mark("headers")
        status, headers = answer.status, response_headers(answer.headers)
        if 300 <= status < 400 and status != 304:
            raise _redirected(status, headers.get("Location", ""))
        self.status, self._upstream_ids = status, _request_ids(headers)
        if self.capture is not None:
            self.capture.answered(status, headers)
        dialect = outbound.route.dialect
        if dialect is not None and offer is not None and status < 300:
            self.guard = Guard(dialect, offer, self.policy)
        if not self.passes_through:
            headers.popall("Content-Length", None)
            if headers.get("Content-Encoding", "identity").lower() != "identity":
                raise malformed("the response is compressed in a way that the gateway cannot decode")
        elif self._client.status is not None:
            raise RejectedError(502, Reason.UPSTREAM_FAILED, f"the upstream answered the retry with {status}")
        self._client.plan(status, headers)
        self._lease.resize(self._reserved)

    async def _hold(self, answer: Answer) -> None:
        """This loop runs for every token, so it takes the short way wherever it can."""
        guard, client, timings = self.guard, self._client, self.decision.timings
        assert guard is not None
        judging = self._judging = Judging(guard)
        while not self.ended and guard.findings.fault is None:
            self.waiting_since = monotonic()
            data = self._heard(await answer.read(), answer)
            shown, is_unfinished = judging.begin(data, self.ended)
            if is_unfinished:
                shown += await judging.complete(self.ended)
            if shown and "first_shown" not in timings:
                self._mark("first_shown")
            if self.ended:
                self.unsent = shown
            elif shown:
                await client.send(shown)
            if shown is not data or self.capture is not None:
                self._account(guard)

    def _account(self, guard: Guard) -> None:
        if guard.batch.calls and "held_from" not in self.decision.timings:
            self._mark("held_from")
        if guard.fault is None:
            # Text that is being judged is kept twice more: as it came, and parsed.
            self._lease.resize(self._reserved + guard.held + 2 * guard.batch.text_size)

    async def _pass_through(self, answer: Answer) -> None:
        self.is_relaying = True
        decision = self.decision
        judging = self._judging = Judging(self.guard) if self.guard else None
        await self._client.send(b"")
        while not self.ended:
            self.waiting_since = monotonic()
            data = self._heard(await answer.read(), answer)
            await self._client.send(data)
            if judging is None:
                decision.bytes_forwarded = decision.bytes_received = decision.bytes_received + len(data)
            elif judging.begin(data, self.ended)[1]:
                await judging.complete(self.ended)
            self._lease.resize(self._reserved)

    def _heard(self, data: bytes, answer: Answer) -> bytes:
        self.waiting_since, self.heard_at = None, monotonic()
        self.ended = not data or answer.at_end()
        if self.capture is not None and data:
            self._reserved += self.capture.add(data)
        return data

    def _begin_capture(self, outbound: Outbound, offer: Offer | None) -> None:
        if self._services.recorder is None and self.policy.on_capture is None:
            return
        from gateway.recording import Capture

        self.capture = Capture(
            method=outbound.method,
            target=outbound.target,
            request_body=outbound.plain_body,
            offer=offer,
            max_bytes=self.policy.max_held_bytes,
        )

    def _mark(self, moment: str) -> None:
        self.decision.timings[moment] = round((monotonic() - self._began) * 1000, 3)


def _redirected(status: int, location: str) -> RejectedError:
    try:
        parts = urlsplit(location)
        place = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()
    except ValueError:
        place = ""
    sentence = f"the upstream redirected ({status}) to '{printable(place)}', and redirects are never followed"
    return RejectedError(502, Reason.UPSTREAM_FAILED, sentence)


def _request_ids(headers: Mapping[str, str]) -> dict[str, str]:
    """What a provider's support asks for, and so worth keeping on a refusal."""
    return {name: headers[name] for name in ("x-request-id", "request-id") if name in headers}
