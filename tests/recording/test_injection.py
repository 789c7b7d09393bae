import json

import pytest

from gateway.guard import Policy
from gateway.recording import load, replay
from gateway.recording.injection import InjectionError, NothingToInjectError, inject
from gateway.testing import replies
from gateway.testing.replies import Call, Reply
from gateway.wire.faults import Reason
from tests.judging import TOOLS, sse
from tests.recording.making import HEALTHY, INVALID, capture_of, record

REASONS = {
    "cut-last-call": "truncated",
    "drop-ending": "stream_incomplete",
    "duplicate-id": "duplicate_call_id",
}
FORMS = [
    *((dialect, form) for dialect in replies.DIALECTS for form in ("stream", "plain")),
    ("gemini", "json_array"),
    ("gemini", "partial_args"),
]
BATCHES = {"two": HEALTHY, "one": Reply(calls=HEALTHY.calls[:1]), "empty": Reply(calls=[Call("clock", "{}")])}


def recording_of(dialect, form, reply):
    if form == "plain":
        reads = [replies.body(dialect, reply)]
    else:
        reads = replies.frames(dialect, reply, **({} if form == "stream" else {form: True}))
    capture, decision = capture_of(*replies.request(dialect, TOOLS, stream=form != "plain"), reads)
    return capture.recording(decision)


def warning_of(reason):
    return Policy(warn=frozenset([Reason(reason)]))


@pytest.mark.parametrize("fault", REASONS)
@pytest.mark.parametrize(("dialect", "form"), FORMS)
def test_each_fault_makes_its_refusal(dialect, form, fault):
    for reply in BATCHES.values():
        faulty = inject(recording_of(dialect, form, reply), fault, Policy())
        assert replay(faulty).reason == REASONS[fault]
        assert b"".join(data for _, data in faulty.reads()) == faulty.body


@pytest.mark.parametrize("batch", ["one", "two"])
@pytest.mark.parametrize(("dialect", "form"), FORMS)
def test_a_duplicate_id_is_the_only_fault(dialect, form, batch):
    policy = warning_of("duplicate_call_id")
    outcome = replay(inject(recording_of(dialect, form, BATCHES[batch]), "duplicate-id", policy), policy)
    *_, earlier, last = outcome.guard.checked_calls()
    assert (outcome.verdict, earlier.id) == ("allowed", last.id)
    assert last.arguments == json.loads(BATCHES[batch].calls[-1].arguments)


@pytest.mark.parametrize("dialect", ["openai-chat", "openai-responses", "anthropic"])
def test_only_the_last_call_is_cut(dialect):
    policy = warning_of("truncated")
    outcome = replay(inject(recording_of(dialect, "stream", HEALTHY), "cut-last-call", policy), policy)
    assert [call.text for call in outcome.guard.checked_calls()] == ['{"text": "first"}', '{"text": ']


@pytest.mark.parametrize("dialect", replies.DIALECTS)
def test_dropping_the_ending_leaves_the_calls(dialect):
    outcome = replay(inject(recording_of(dialect, "stream", HEALTHY), "drop-ending", Policy()))
    assert [call.arguments for call in outcome.guard.checked_calls()] == [
        {"text": "first"},
        {"text": "second"},
    ]


def test_text_can_only_lose_its_ending(folder):
    recording = load(record(folder, Reply("Done.")))
    assert replay(inject(recording, "drop-ending", Policy())).reason == "stream_incomplete"
    with pytest.raises(NothingToInjectError, match="it has no calls"):
        inject(recording, "duplicate-id", Policy())


def test_a_refused_recording_is_left_alone(folder):
    with pytest.raises(NothingToInjectError, match="it is refused as it stands"):
        inject(load(record(folder, INVALID)), "drop-ending", Policy())


def test_a_fault_that_cannot_be_made_is_an_error(folder):
    delta = {"function_call": {"name": "clock", "arguments": "{}"}}
    legacy = sse({"choices": [{"delta": delta, "finish_reason": "function_call"}]})
    with pytest.raises(InjectionError, match="duplicate_call_id"):
        inject(load(record(folder, reads=legacy)), "duplicate-id", Policy())
