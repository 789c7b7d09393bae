"""Structured output."""

import pytest

from gateway.testing.replies import DIALECTS, Call, Reply
from tests.judging import NOTE, TOOLS, judge_reply

pytestmark = pytest.mark.parametrize("dialect", DIALECTS)

DOOMED = '{"mode":"wipe","text":"' + "x" * 2000 + '"}'


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply(' {"text":"A"}\n'), None),
        (Reply('{"text":"A"}', finish="length"), None),
        (Reply('{"text":5}'), "schema_invalid"),
        (Reply('"A"'), "schema_invalid"),
        (Reply("   [1]"), "schema_invalid"),
        (Reply('{"text":"A'), "truncated"),
        (Reply('{"text":"A', finish="length"), "truncated"),
        (Reply("", finish="length"), "truncated"),
        (Reply('{"text":"A"} Done!'), "malformed_output"),
        (Reply('{"text":"A","text":"A"}'), "malformed_output"),
        (Reply("{" + "\n" * 4096), "runaway"),
        (Reply('{"text":"A', error="Overloaded"), None),
    ],
)
def test_the_reply_is_judged(dialect, stream, reply, reason):
    assert judge_reply(dialect, reply, tools={}, output_schema=NOTE, stream=stream).reason == reason


@pytest.mark.parametrize(
    "text", ['```json\n{"text":5}\n```', "<think>hm</think>{}", "nope", "   [THINK]hm[/THINK]{}", "1. First"]
)
def test_text_that_does_not_open_as_json_passes_with_a_warning(dialect, text):
    outcome = judge_reply(dialect, Reply(text), tools={}, output_schema=NOTE)
    assert outcome.fault is None
    assert "does not open as JSON" in outcome.notices[0]


def test_a_number_is_judged_where_the_schema_asks_for_one(dialect):
    schema = {"type": "integer", "maximum": 9}
    assert judge_reply(dialect, Reply("9"), tools={}, output_schema=schema).fault is None
    assert judge_reply(dialect, Reply("10"), tools={}, output_schema=schema).reason == "schema_invalid"


def test_it_is_cancelled_early_only_if_no_call_could_follow(dialect):
    alone = judge_reply(dialect, Reply(DOOMED), tools={}, output_schema=NOTE)
    beside_tools = judge_reply(dialect, Reply(DOOMED), tools=TOOLS, output_schema=NOTE)
    assert alone.reason == beside_tools.reason == "schema_invalid"
    assert b"xxx" not in alone.shown
    assert beside_tools.shown.count(b"xxxx") > 400


def test_it_is_not_judged_beside_calls(dialect):
    assert judge_reply(dialect, Reply(DOOMED, [Call("clock", "{}")]), output_schema=NOTE).fault is None
