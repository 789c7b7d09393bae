"""Large responses get the verdict of small ones, in little more memory than their own bytes."""

import base64
import json
import random
import tracemalloc

import pytest

from gateway.server.judging import Judging
from gateway.testing.replies import DIALECTS, Call, Reply, body, frames, request
from tests.judging import TOOLS, guard_for, judge, judge_reply, small_windows, split, sse

every_dialect = pytest.mark.parametrize("dialect", DIALECTS)
LONG = 'a line of "text", é😀\n' * 120_000


def written(text, **more):
    return Reply(calls=[Call("note", json.dumps({"text": text, **more}, ensure_ascii=False))])


def read_at_once(dialect, reply, stream, tools=TOOLS):
    sent = b"".join(frames(dialect, reply, 10**9)) if stream else body(dialect, reply)
    return sent, judge(*request(dialect, tools, stream=stream), split(sent, 100_000))


@every_dialect
@pytest.mark.parametrize("stream", [True, False])
def test_a_call_in_one_huge_frame_is_judged_to_its_end(dialect, stream):
    sent, healthy = read_at_once(dialect, written(LONG), stream)
    assert (healthy.reason, healthy.shown + healthy.released) == (None, sent)
    assert healthy.guard.checked_calls()[0].arguments == {"text": LONG}
    fault = read_at_once(dialect, written(LONG, count=10), stream)[1].fault
    assert (fault.pointer, fault.keyword) == ("/count", "maximum")


@every_dialect
def test_a_huge_body_that_is_cut_or_broken_is_refused_as_a_small_one_is(dialect):
    sent, asked = body(dialect, written(LONG)), request(dialect, TOOLS, stream=False)
    middle = sent.index(b"line", len(sent) // 2)
    assert judge(*asked, sent[:middle]).reason == "stream_incomplete"
    for stray in (b"\xff", b"\\x", b"\n"):
        assert judge(*asked, sent[:middle] + stray + sent[middle:]).reason == "malformed_stream"


@every_dialect
@pytest.mark.parametrize(("limit", "reason"), [(len(LONG), None), (len(LONG) - 1, "schema_invalid")])
def test_huge_structured_output_is_judged(dialect, limit, reason):
    schema = {"properties": {"text": {"maxLength": limit}}}
    reply = Reply(json.dumps({"text": LONG}))
    assert judge_reply(dialect, reply, tools={}, output_schema=schema, stream=False).reason == reason


@pytest.mark.parametrize("newline", [b"\n", b"\r", b"\r\n"])
@pytest.mark.parametrize(("middle", "reason"), [("é", None), ("\u2028data: {}", "malformed_stream")])
def test_a_huge_comment_is_passed_over_unless_it_hides_a_line(newline, middle, reason):
    comment = f": {'a' * 1_500_000}{middle}\n: more\n".encode()
    sent = (comment + b"".join(frames("openai-chat", written(LONG), 10**9))).replace(b"\n", newline)
    assert judge(*request("openai-chat", TOOLS), split(sent, 100_000)).reason == reason


@pytest.mark.parametrize(("ending", "reason"), [("end", None), ("END", "ambiguous_call")])
def test_long_copies_of_a_call_are_compared_to_their_ends(ending, reason):
    *streamed, last = frames("openai-responses", written(LONG + "end"), 50_000)
    outcome = judge(
        *request("openai-responses", TOOLS), [*streamed, last.replace(b"nend", b"n" + ending.encode())]
    )
    assert outcome.reason == reason


@pytest.mark.parametrize("value", ["a" * 2_100, 2**70 + 1], ids=["long string", "long integer"])
@pytest.mark.parametrize("is_echoed", [False, True])
def test_a_schema_keeps_what_quick_parsing_would_lose(value, is_echoed):
    path, sent = request("openai-responses", {"note": {"properties": {"text": {"const": value}}}})
    echo = sse({"type": "response.created", "response": {"tools": sent["tools"]}}) if is_echoed else []
    sent = {"prompt": {"id": "p"}} if is_echoed else sent
    with small_windows(1000):
        for text, reason in ((value, None), (value + type(value)(1), "schema_invalid")):
            reads = echo + frames("openai-responses", written(text))[is_echoed:]
            assert judge(path, sent, reads).reason == reason


@every_dialect
@pytest.mark.parametrize("piece", [None, 20_000, 10**9], ids=["plain", "large frames", "one frame"])
def test_text_that_does_not_compress_is_held_in_under_twice_its_size(dialect, piece):
    reply = written(base64.b64encode(random.Random(0).randbytes(12_000_000)).decode())
    sent = b"".join(frames(dialect, reply, piece)) if piece else body(dialect, reply)
    guard = guard_for(*request(dialect, TOOLS), max_held_bytes=10**9)
    tracemalloc.start()
    try:
        for start in range(0, len(sent), 100_000):
            guard.feed(sent[start : start + 100_000])
        guard.finish()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert guard.fault is None and peak < 2 * len(sent)


def test_after_a_huge_call_in_one_frame_nothing_is_judged_on_the_event_loop():
    """The next frame, however small, may have the call parsed again to compare a copy."""
    guard = guard_for(*request("gemini", TOOLS))
    guard.feed(b"".join(frames("gemini", written(LONG), 10**9)))
    Judging(guard).begin(b"data: {}\n\n", is_last=False)
    assert guard.is_behind


def test_a_huge_name_in_a_tool_choice_still_excludes_the_other_tools():
    path, sent = request("openai-chat", TOOLS)
    sent["tool_choice"] = {"type": "function", "function": {"name": LONG}}
    assert judge(path, sent, frames("openai-chat", written("A"))).reason == "tool_not_offered"
