"""Driving the guard with no sockets."""

import json
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import inf

import pytest
from yarl import URL

from gateway.dialects import Target, dialect_for
from gateway.dialects.base import stored_offer
from gateway.guard import Guard, Policy
from gateway.testing import replies
from gateway.wire.faults import Fault, Reason

NOTE = {
    "type": "object",
    "required": ["text"],
    "additionalProperties": False,
    "properties": {
        "text": {"type": "string"},
        "mode": {"enum": ["dry-run", "apply"]},
        "count": {"maximum": 9},
    },
}
TOOLS = {"note": NOTE, "clock": {"type": "object", "properties": {}}}


@dataclass
class Outcome:
    shown: bytes
    """What flowed before the verdict."""
    released: bytes
    fault: Fault | None
    warned: list
    notices: list
    at_byte: int
    guard: Guard = field(compare=False)

    @property
    def reason(self):
        return self.fault and self.fault.reason


def guard_for(path, request, *, fast=True, **policy):
    """With no request, the response is fetched with GET."""
    url = URL(path)
    dialect, target = dialect_for("GET" if request is None else "POST", url.path), Target(url.path, url.query)
    offer = (
        stored_offer(target) if request is None else dialect.load_offer(json.dumps(request).encode(), target)
    )
    return Guard(dialect, offer, Policy(**policy), fast=fast)


def judge(path, request, reads, *, reset=False, effort=inf, **options):
    guard = guard_for(path, request, **options)
    shown = bytearray()
    for read in [reads] if isinstance(reads, bytes) else reads:
        shown += guard.feed(read, effort)
        if guard.is_behind:
            shown += guard.feed(b"")
    if reset:
        guard.fail(Fault(Reason.STREAM_INCOMPLETE, "the connection broke"))
    else:
        guard.finish()
    if guard.crash:
        raise guard.crash
    released = b"" if guard.fault else b"".join(guard.release())
    return Outcome(
        bytes(shown),
        released,
        guard.fault,
        guard.findings.warned,
        guard.findings.notices,
        guard.judged,
        guard,
    )


def judge_reply(dialect, reply, *, tools=TOOLS, stream=True, output_schema=None, **options):
    path, request = replies.request(dialect, tools, stream=stream, output_schema=output_schema)
    reads = replies.frames(dialect, reply) if stream else replies.body(dialect, reply)
    return judge(path, request, reads, **options)


@contextmanager
def small_windows(size):
    """Has everything over about this size read as large documents are."""
    with pytest.MonkeyPatch.context() as patch:
        for module in ("extents", "large", "source"):
            patch.setattr(f"gateway.wire.{module}.WINDOW_BYTES", size)
        for module in ("documents", "sse", "writing"):
            patch.setattr(f"gateway.wire.{module}.MAX_ONE_GO_BYTES", size + 2)
        yield


def split(body, size):
    return [body[start : start + size] for start in range(0, len(body), size)]


def sse(*payloads, named=False):
    """Frames from objects; bytes stand as they are."""

    def frame(payload):
        name = f"event: {payload['type']}\n" if named else ""
        return f"{name}data: {json.dumps(payload)}\n\n".encode()

    return [payload if isinstance(payload, bytes) else frame(payload) for payload in payloads]
