"""What is reported about one attempt. It holds no keys, headers, queries, prompts or arguments."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from gateway.guard.guard import Guard
from gateway.guard.policy import WARNABLE
from gateway.wire.faults import Fault, Reason, printable


class Verdict(StrEnum):
    ALLOWED = "allowed"
    """Validated, which is not to say executed."""
    REFUSED = "refused"
    RELAYED = "relayed"
    """Not judged: an error status, or an endpoint that generates no calls."""
    ABANDONED = "abandoned"
    """The client left before the verdict."""


@dataclass(slots=True)
class CallSummary:
    name: str
    reason: Reason | None = None
    """Its own fault, warned or not. A call with none is still withheld if its batch is refused."""


@dataclass(slots=True)
class Decision:
    id: str
    upstream: str
    dialect: str | None
    model: str = ""
    mode: str = "enforce"
    """Under "observe" the verdict is what enforcement would have done."""
    verdict: Verdict = Verdict.ABANDONED
    status: int | None = None
    """The HTTP status that the client got."""
    fault: Fault | None = None
    warnings: list[str] = field(default_factory=list)
    calls: list[CallSummary] = field(default_factory=list)
    attempt: int = 1
    retried: bool = False
    """The attempt was discarded, and the request sent again."""
    cancelled_early: bool = False
    at_byte: int | None = None
    """The end of the frame that made the fault certain, counted in the response body."""
    bytes_received: int = 0
    bytes_forwarded: int = 0
    """Those sent on before the verdict."""
    usage: dict[str, int] = field(default_factory=dict)
    timings: dict[str, float] = field(default_factory=dict)
    """Milliseconds from the start of the attempt to `headers`, `first_shown`, `held_from` and `verdict`;
    and `added`, the time spent judging and recording."""
    traceparent: str | None = None
    recording: str | None = None
    """The name of its recording's folder."""

    @property
    def reason(self) -> Reason | None:
        return self.fault.reason if self.fault else None

    def take(self, guard: Guard) -> None:
        """Fill in what the guard knows."""
        findings, fault = guard.findings, guard.fault
        self.fault = fault
        self.verdict = Verdict.REFUSED if fault else Verdict.ALLOWED if guard.ended else Verdict.ABANDONED
        self.model = printable(guard.batch.offer.model)
        self.warnings = [f"{each.reason}: {each.sentence}" for each in findings.warned] + findings.notices
        reasons = {each.call: each.reason for each in (*findings.warned, fault) if each is not None}
        self.calls = [
            CallSummary(printable(call.head.name), reasons.get(call.position))
            for call in guard.batch.calls.values()
        ]
        self.at_byte = guard.judged if fault else None
        self.bytes_received, self.bytes_forwarded = guard.received, guard.holding.forwarded
        self.usage = guard.token_usage()

    def as_json(self) -> dict[str, Any]:
        """The decision as it is logged and recorded. Members that do not apply are left out."""
        record: dict[str, Any] = {
            "id": self.id,
            "upstream": self.upstream,
            "dialect": self.dialect,
            "model": self.model,
            "mode": self.mode,
            "verdict": self.verdict.value,
            "status": self.status,
            "reason": self.fault.reason.value if self.fault else None,
            "warnings": list(self.warnings),
            "calls": len(self.calls),
            "tools": [call.name for call in self.calls],
            "attempt": self.attempt,
            "bytes_received": self.bytes_received,
            "bytes_forwarded": self.bytes_forwarded,
            "timings": dict(self.timings),
        }
        optional = {
            "retried": self.retried or None,
            "cancelled_early": self.cancelled_early or None,
            "at_byte": self.at_byte,
            "usage": dict(self.usage) or None,
            "traceparent": self.traceparent,
            "recording": self.recording,
            **(_fault_fields(self.fault) if self.fault else {}),
        }
        return record | {name: value for name, value in optional.items() if value is not None}


def _fault_fields(fault: Fault) -> dict[str, Any]:
    return {
        "message": fault.summary,
        "tool": fault.tool,
        "call": fault.call,
        "pointer": fault.pointer,
        "keyword": fault.keyword,
        "offset": fault.offset,
        "rule": fault.rule,
        "relax_with": f'warn = ["{fault.reason}"]' if fault.reason in WARNABLE else None,
    }
