"""Exchanges whose every piece says whose it is, and the verdict that each should get."""

import re
from dataclasses import dataclass, replace

import orjson

from bench.soak.rig import Trip
from gateway.testing import replies
from gateway.testing.replies import Call, Reply
from gateway.testing.upstream import RawAnswer

# Each fault, with the reason for which it must be refused.
FAULTS = {
    "wrong type": "schema_invalid",
    "another's ticket": "schema_invalid",
    "duplicate key": "malformed_arguments",
    "unknown tool": "tool_not_offered",
    "token limit": "truncated",
    "provider error": "provider_error",
    "no ending": "stream_incomplete",
    "reset": "stream_incomplete",
}
HEALTHY = "healthy"

# A heartbeat would be the one difference between a healthy reply and what its client gets.
NO_HEARTBEATS = "guard.heartbeat_seconds = 3600\n"

_TAG = re.compile(rb"<(\d{7})>")
_PIECE = len("<0000000>")
_IN_CALLS_ONLY = "~"


@dataclass(frozen=True)
class Script:
    serial: int
    kind: str
    trip: Trip

    @property
    def has_right_verdict(self) -> bool:
        if self.kind == HEALTHY:
            return self.trip.is_untouched
        return self.trip.whole and self.trip.reason == FAULTS[self.kind]

    @property
    def shows_a_call(self) -> bool:
        return _IN_CALLS_ONLY.encode() in self.trip.body

    @property
    def is_crossed(self) -> bool:
        """Whether either end got something of another exchange's."""
        trip = self.trip
        is_foreign = any(int(tag) != self.serial for tag in _TAG.findall(trip.body))
        return is_foreign or (trip.seen is not None and trip.seen.body != trip.request)


def script(serial: int, dialect: str, kind: str, *, pieces: int, stream: bool = True) -> Script:
    """Text and then two calls, of about `pieces` frames each. A fault comes last, after a valid call."""
    tag = f"<{serial:07}>"
    schema = {
        "type": "object",
        "required": ["text", "ticket"],
        "properties": {"text": {"type": "string"}, "ticket": {"const": serial}},
    }
    path, request = replies.request(dialect, {"note": schema}, stream=stream, prompt=tag)
    reply = _reply(serial, kind, tag * pieces)
    chunks = replies.frames(dialect, reply, _PIECE) if stream else [replies.body(dialect, reply)]
    return Script(serial, kind, Trip(path, orjson.dumps(request), RawAnswer(chunks, reset=kind == "reset")))


def paced(trip: Trip, seconds: float) -> None:
    trip.answer = replace(trip.answer, pause=seconds / len(list(trip.answer.chunks)))


def _reply(serial: int, kind: str, text: str) -> Reply:
    opening = f'{{"text": "{text.replace("<", _IN_CALLS_ONLY)}", "ticket": '
    ending = {
        "wrong type": f'"{serial}"}}',
        "another's ticket": f"{serial + 1}}}",
        "duplicate key": f'{serial}, "ticket": {serial}}}',
    }.get(kind, f"{serial}}}")
    calls = [
        Call("note", f"{opening}{serial}}}", f"call{_IN_CALLS_ONLY}1"),
        Call("other" if kind == "unknown tool" else "note", opening + ending, f"call{_IN_CALLS_ONLY}2"),
    ]
    finish = {"token limit": "length", "no ending": None}.get(kind, "stop")
    return Reply(text, calls, finish, "Overloaded" if kind == "provider error" else None)
