import pytest

from gateway.guard import Policy, Rule
from gateway.recording import replay
from gateway.testing import replies
from gateway.wire.faults import Reason
from tests.recording.making import HEALTHY, INVALID, record


@pytest.mark.parametrize("mode", ["enforce", "observe"])
def test_a_new_rule_changes_the_verdict(folder, mode):
    outcome = replay(record(folder), Policy(mode=mode, rules=(Rule("quiet", "note", deny=True),)))
    assert (outcome.verdict, outcome.reason, outcome.changed) == ("refused", "rule_violated", True)


def test_validators_do_not_run(folder):
    assert replay(record(folder), Policy(validators=("absent:check",))).verdict == "allowed"


@pytest.mark.parametrize("dialect", replies.DIALECTS)
def test_an_early_cancellation_keeps_its_reason_or_is_undetermined(folder, dialect):
    recording = record(folder, INVALID, dialect)
    assert (replay(recording).reason, replay(recording).changed) == ("schema_invalid", False)
    assert replay(recording, Policy(warn=frozenset([Reason.SCHEMA_INVALID]))).verdict == "undetermined"


def test_a_body_that_looks_whole_but_broke_is_refused(folder):
    assert replay(record(folder, HEALTHY, broken=True)).reason == "stream_incomplete"


def test_a_batch_too_long_to_hold_keeps_its_reason_under_the_same_limit(folder):
    recording = record(folder, replies.Reply(calls=HEALTHY.calls), max_held_bytes=1500)
    assert replay(recording, Policy(max_held_bytes=1500)).reason == "limit_exceeded"
    assert replay(recording).verdict == "undetermined"
