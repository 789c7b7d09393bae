"""Running today's guard over a recording, with no server."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from gateway.guard import Decision, Guard, Policy, Verdict
from gateway.recording.model import Ending, Recording
from gateway.recording.reading import StrPath, load
from gateway.wire.documents import Json
from gateway.wire.faults import Fault, Reason

UNDETERMINED = "undetermined"

BREAKS = {
    Ending.BROKEN: "the upstream connection broke",
    Ending.CANCELLED_EARLY: "the recording stops where the response was cancelled",
    Ending.CLIENT_LEFT: "the recording stops where its client left",
    Ending.OVER_LIMIT: "the recording stops at max_held_bytes",
}
"""Why there is no more of an incomplete recording."""

_REPORTED = ("reason", "message", "tool", "pointer", "keyword", "rule", "calls", "warnings")


@dataclass(frozen=True, slots=True)
class Outcome:
    """The present verdict on a recording, beside the recorded one."""

    recording: Recording
    verdict: str
    """`allowed`, `refused`, `relayed` (nothing to judge), or `undetermined` (it stops too soon)."""
    decision: Decision = field(repr=False)
    """The details: the fault, the calls and the warnings."""
    guard: Guard | None = field(repr=False)
    """The guard after its run, if there was anything to judge. Unlike the rest, it holds the arguments."""

    @property
    def reason(self) -> Reason | None:
        return self.decision.reason

    @property
    def changed(self) -> bool:
        recorded = self.recording.decision
        return (self.verdict, self.reason) != (recorded["verdict"], recorded["reason"])

    def as_json(self) -> Json:
        """A report with no body, arguments or schemas."""
        recording, present = self.recording, self.decision.as_json() | {"verdict": self.verdict}
        if self.verdict == UNDETERMINED:
            present["message"] = BREAKS[recording.ending]
        return {
            "path": recording.folder and str(recording.folder),
            "dialect": recording.manifest["dialect"],
            "ending": recording.ending.value,
            "recorded": _reported(recording.decision),
            "present": _reported(present),
            "changed": self.changed,
        }


def replay(recording: Recording | StrPath, policy: Policy | None = None) -> Outcome:
    """Judge a recording, or the one in a folder, under `policy`. Raises RecordingError if it is damaged.

    No validator, hook or tool runs, so `allowed` means only that the wire checks and the rules pass. An
    incomplete recording is never allowed.
    """
    if not isinstance(recording, Recording):
        recording = load(Path(recording))
    policy = replace(policy or Policy(), mode="enforce")
    recorded, is_whole = recording.decision, recording.ending is Ending.CLEAN
    decision = Decision(recorded["id"], recorded["upstream"], recording.manifest["dialect"])
    guard, fault = _guard_for(recording, policy), fault_beyond(recording, policy)
    if guard is None:
        decision.fault = fault
        decision.verdict = Verdict.REFUSED if fault else Verdict.RELAYED if is_whole else Verdict.ABANDONED
    else:
        guard.feed(recording.body)  # no verdict depends on the reads, and one read is the fastest
        if is_whole:
            guard.finish()
        elif fault:
            guard.fail(fault)
        decision.take(guard)
    verdict = UNDETERMINED if decision.verdict is Verdict.ABANDONED else decision.verdict.value
    return Outcome(recording, verdict, decision, guard)


def _guard_for(recording: Recording, policy: Policy) -> Guard | None:
    dialect, offer = recording.dialect, recording.offer
    if dialect is None or offer is None or recording.status >= 300:
        return None
    return Guard(dialect, offer, policy)


def fault_beyond(recording: Recording, policy: Policy) -> Fault | None:
    """The fault that is certain though the recorded bytes cannot show it, if there is one."""
    ending, recorded = recording.ending, recording.decision
    reason, message = recorded["reason"], recorded.get("message", "")
    if reason == Reason.UNSUPPORTED_ENDPOINT and recording.dialect is None:
        return Fault(
            Reason.UNSUPPORTED_ENDPOINT, "the request offered tools to an endpoint that is not guarded"
        )
    if ending is Ending.BROKEN:
        return Fault(Reason.STREAM_INCOMPLETE, BREAKS[ending])
    if reason == Reason.MALFORMED_STREAM and "compressed" in message and ending is not Ending.CLEAN:
        return Fault(Reason.MALFORMED_STREAM, "the body could not be decompressed")
    # The byte that was one too many to hold was also one too many to record.
    was_too_long = (
        ending is Ending.OVER_LIMIT and reason == Reason.LIMIT_EXCEEDED and "max_held_bytes" in message
    )
    if was_too_long and policy.max_held_bytes <= len(recording.body):
        return Fault(Reason.LIMIT_EXCEEDED, "the response needs more bytes held than max_held_bytes allows")
    return None


def _reported(decision: Json) -> Json:
    return {name: decision[name] for name in ("verdict", *_REPORTED) if name in decision}
