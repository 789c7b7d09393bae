"""The whole-batch policy, which must be the same in every dialect, streamed and plain."""

import json
from dataclasses import replace

import pytest

from gateway.guard import Rule
from gateway.testing.replies import DIALECTS, Call, Reply, body, frames, request
from gateway.wire.faults import Fault, Reason
from tests.judging import TOOLS, guard_for, judge, judge_reply

GOOD = Call("note", '{"text":"A"}')
INVALID = Call("note", '{"text":5}')

every_dialect = pytest.mark.parametrize("dialect", DIALECTS)
every_form = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "plain"])


def batch(*calls, **options):
    return Reply("One moment.", calls, **options)


@every_dialect
@every_form
def test_a_healthy_batch_passes_byte_for_byte(dialect, stream):
    reply = batch(GOOD, Call("clock", "{}"), GOOD)
    outcome = judge_reply(dialect, reply, stream=stream)
    assert outcome.fault is None
    assert outcome.shown + outcome.released == (
        b"".join(frames(dialect, reply)) if stream else body(dialect, reply)
    )
    assert b"clock" not in outcome.shown
    assert [(call.name, call.arguments) for call in outcome.guard.checked_calls()] == [
        ("note", {"text": "A"}),
        ("clock", {}),
        ("note", {"text": "A"}),
    ]


@every_dialect
@every_form
@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (batch(GOOD, finish="length"), "truncated"),
        (batch(GOOD, finish="filtered"), "content_filtered"),
        (batch(GOOD, INVALID), "schema_invalid"),
        (batch(GOOD, Call("note", "{}")), "schema_invalid"),
        (batch(Call("note", '{"text":"A","count":9.0000000000000000001e0}'), INVALID), "schema_invalid"),
        (batch(GOOD, Call("shred", "{}")), "tool_not_offered"),
        (batch(Call("note", '{"text":"A","text":"B"}')), "malformed_arguments"),
        (batch(Call("note", '{"text":"A","count":NaN}')), "malformed_arguments"),
        (batch(Call("note", '["A"]')), "malformed_arguments"),
        (batch(replace(GOOD, id="same"), replace(GOOD, id="same")), "duplicate_call_id"),
        (batch(Call("note", '{"text":"A"' + " " * 4096 + "}")), "runaway"),
        (batch(*[GOOD] * 129), "limit_exceeded"),
    ],
)
def test_one_fault_refuses_the_whole_batch(dialect, stream, reply, reason):
    outcome = judge_reply(dialect, reply, stream=stream)
    assert outcome.reason == reason
    assert outcome.fault.message.startswith(f"callgate: {reason}: ")
    assert b'"note"' not in outcome.shown


@every_dialect
@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (batch(GOOD, finish=None), "stream_incomplete"),
        (Reply("Hello there", finish=None), "stream_incomplete"),
        (batch(GOOD, error="Overloaded"), "provider_error"),
    ],
)
def test_a_bad_ending_refuses(dialect, reply, reason):
    assert judge_reply(dialect, reply).reason == reason


@every_dialect
def test_the_providers_words_reach_the_client_and_not_the_log(dialect):
    fault = judge_reply(dialect, batch(GOOD, error="Overloaded")).fault
    assert "Overloaded" in fault.message
    assert "Overloaded" not in fault.summary


@every_dialect
@every_form
@pytest.mark.parametrize("ending", [{"finish": "length"}, {"finish": "filtered"}, {"error": "Overloaded"}])
def test_with_no_calls_any_ending_passes(dialect, stream, ending):
    assert judge_reply(dialect, Reply("Some prose", **ending), stream=stream).fault is None


@pytest.mark.parametrize("dialect", [each for each in DIALECTS if each != "gemini"])
@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (Call("note", '{"text":"hello wor'), "truncated"),
        (Call("note", '{"text":"A"} and'), "malformed_arguments"),
        (Call("note", "nothing"), "malformed_arguments"),
        (Call("note", '{"text":"A"}', id=""), "missing_call_id"),
        (Call("note", ""), "schema_invalid"),
        (Call("note", "null"), "schema_invalid"),
        (Call("clock", ""), None),
        (Call("clock", " null "), None),
        (Call("clock", " " * 4095 + "{}"), None),
        (Call("clock", " " * 4096 + "{}"), "runaway"),
    ],
)
def test_arguments_that_arrive_as_text(dialect, call, reason):
    assert judge_reply(dialect, batch(call)).reason == reason


@every_dialect
def test_a_fault_names_its_place_and_never_a_value(dialect):
    fault = judge_reply(dialect, batch(GOOD, Call("note", '{"text":"A","mode":"SECRET"}'))).fault
    assert (fault.tool, fault.call, fault.pointer, fault.keyword, fault.offset) == (
        "note",
        1,
        "/mode",
        "enum",
        20,
    )
    assert "SECRET" not in repr(fault)


def test_model_text_in_a_message_is_one_short_line():
    message = judge_reply("openai-chat", batch(Call("a\n\x1b[31m" + "b" * 9000, "{}"))).fault.message
    assert message.isprintable()
    assert len(message) < 400


@every_dialect
@pytest.mark.parametrize("schema", [{"type": "objet"}, {"$ref": "http://127.0.0.1:9/schema.json"}])
def test_an_unusable_schema_matters_only_when_its_tool_is_called(dialect, schema):
    tools = {**TOOLS, "broken": schema}
    assert judge_reply(dialect, batch(GOOD), tools=tools).fault is None
    assert judge_reply(dialect, batch(Call("broken", "{}")), tools=tools).reason == "schema_unusable"


@every_dialect
@pytest.mark.parametrize("most", [2**64, 10**20 + 1, -(2**63) - 2])
def test_integers_are_exact_in_schemas_and_in_arguments(dialect, most):
    tools = {"pay": {"type": "object", "properties": {"n": {"type": "integer", "maximum": most}}}}
    assert judge_reply(dialect, batch(Call("pay", f'{{"n":{most}}}')), tools=tools).fault is None
    assert (
        judge_reply(dialect, batch(Call("pay", f'{{"n":{most + 1}}}')), tools=tools).reason
        == "schema_invalid"
    )


@every_dialect
def test_limits_hold_exactly(dialect):
    nested = Call("clock", '{"a":[[[]]]}')
    assert judge_reply(dialect, batch(*[GOOD] * 128)).fault is None
    assert judge_reply(dialect, batch(nested), max_depth=4).fault is None
    assert judge_reply(dialect, batch(nested), max_depth=3).reason == "limit_exceeded"
    held = len(judge_reply(dialect, batch(GOOD, GOOD, GOOD)).released)
    assert judge_reply(dialect, batch(GOOD, GOOD, GOOD), max_held_bytes=held).fault is None
    assert judge_reply(dialect, batch(GOOD, GOOD, GOOD), max_held_bytes=held - 1).reason == "limit_exceeded"


@every_dialect
def test_forwarded_text_does_not_count_as_held(dialect):
    assert judge_reply(dialect, Reply("word " * 400), max_held_bytes=20_000).fault is None


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_doomed_call_is_refused_before_its_end(dialect):
    doomed = batch(Call("note", json.dumps({"mode": "wipe", "text": "x" * 4000})))
    reads = frames(dialect, doomed, partial_args=dialect == "gemini")
    outcome = judge(*request(dialect, TOOLS), reads)
    assert outcome.reason == "schema_invalid"
    assert outcome.guard.received < sum(map(len, reads)) / 20


@every_dialect
def test_a_warned_fault_passes_and_masks_no_other(dialect):
    warn = frozenset([Reason.SCHEMA_INVALID])
    outcome = judge_reply(dialect, batch(INVALID), warn=warn)
    assert (outcome.fault, [each.reason for each in outcome.warned]) == (None, ["schema_invalid"])
    for reply, reason in [
        (batch(Call("note", '{"text":5,"text":6}')), "malformed_arguments"),
        (batch(INVALID, Call("shred", "{}")), "tool_not_offered"),
        (batch(INVALID, finish="length"), "truncated"),
    ]:
        assert judge_reply(dialect, reply, warn=warn).reason == reason


def test_judging_goes_on_after_a_warned_whitespace_loop():
    call = Call("note", "{" + " " * 5000 + '"text":5}')
    assert (
        judge_reply("openai-chat", batch(call), warn=frozenset([Reason.RUNAWAY])).reason == "schema_invalid"
    )


SHORT_NOTES = Rule("short", "no*", schema={"required": ["text"], "properties": {"text": {"maxLength": 3}}})


@every_dialect
def test_rules_refuse_the_batch_and_are_named(dialect):
    rules = (SHORT_NOTES, Rule("no clocks", "clo?k", deny=True))
    assert judge_reply(dialect, batch(GOOD), rules=rules).fault is None
    too_long = judge_reply(dialect, batch(GOOD, Call("note", '{"text":"ABCD"}')), rules=rules).fault
    assert (too_long.reason, too_long.rule, too_long.pointer) == ("rule_violated", "short", "/text")
    denied = judge_reply(dialect, batch(GOOD, Call("clock", "{}")), rules=rules).fault
    assert denied.message == "callgate: rule_violated: rule 'no clocks' denies tool 'clock'"


@pytest.mark.parametrize(
    "arguments", ['{"text":"A","text":"ABCD"}', '{"text":"A', '"ABCD"', "nope", "", "null"]
)
def test_warn_opens_no_way_around_a_rule(arguments):
    warn = frozenset([Reason.MALFORMED_ARGUMENTS, Reason.TRUNCATED, Reason.SCHEMA_INVALID])
    outcome = judge_reply("openai-chat", batch(Call("note", arguments)), warn=warn, rules=(SHORT_NOTES,))
    assert outcome.reason == "rule_violated"


def test_a_bug_refuses(monkeypatch):
    guard = guard_for(*request("openai-chat", TOOLS))
    monkeypatch.setattr(guard.batch, "apply", lambda event: 1 / 0)
    assert guard.feed(b"".join(frames("openai-chat", batch(GOOD)))) == b""
    assert guard.fault.reason == "internal_error"
    assert isinstance(guard.crash, ZeroDivisionError)


def test_only_a_passed_batch_can_be_released():
    guard = guard_for(*request("openai-chat", TOOLS))
    guard.feed(b"".join(frames("openai-chat", batch(GOOD))))
    with pytest.raises(RuntimeError):
        guard.release()
    guard.finish()
    guard.fail(Fault(Reason.RECORDING_ERROR, "the disk is full"))
    with pytest.raises(RuntimeError):
        guard.release()
