"""The inspector reads recordings without the guard, so the two are compared on real traffic."""

from urllib.parse import parse_qsl, urlsplit

from gateway.dialects import Target
from gateway.guard import Decision
from gateway.recording import Capture
from gateway.server.inspector.evidence import evidence
from gateway.server.inspector.excerpts import around_byte
from tests.exchanges import reference_exchanges
from tests.judging import judge
from tests.reference import needs_reference

pytestmark = needs_reference


def recorded(exchange, guard):
    parts = urlsplit(exchange.path)
    target = Target(parts.path, dict(parse_qsl(parts.query)))
    offer = guard.batch.offer
    capture = Capture(method="POST", target=target, request_body=b"", offer=offer, max_bytes=2**30)
    capture.answered(200, {})
    capture.add(exchange.body)
    decision = Decision("id", "default", guard.dialect.name)
    decision.take(guard)
    return capture.recording(decision)


def test_the_arguments_shown_are_those_that_were_judged():
    for exchange in reference_exchanges():
        guard = judge(exchange.path, exchange.request, exchange.body).guard
        recording = recorded(exchange, guard)
        shown = evidence(recording, recording.decision)["calls"]
        for call, panes in zip(guard.batch.calls.values(), shown, strict=True):
            if guard.fault is None:
                assert panes["text"] == around_byte(call.text, None), exchange.id
            elif guard.fault.call == call.position and guard.fault.offset is not None:
                expected = around_byte(call.text, guard.fault.offset)
                assert panes["text"]["before"] == expected["before"], exchange.id
