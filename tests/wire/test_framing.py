"""Event streams and JSON arrays, as clients differ over them."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.testing.replies import request
from gateway.wire.faults import FaultError
from gateway.wire.shapes import Shape
from gateway.wire.sse import SseFramer
from tests.judging import TOOLS, judge, split

BOM = b"\xef\xbb\xbf"


def chunk(delta, finish=None):
    return json.dumps({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}).encode()


def call(arguments, **more):
    return {"tool_calls": [{"index": 0, "function": {"arguments": arguments, **more}, "id": "a"}]}


TEXT = b"data: " + chunk({"content": "Hi"}) + b"\n\n"
OPEN = b"data: " + chunk(call('{"text":', name="note")) + b"\n\n"
CLOSE = b"data: " + chunk(call('"A"}'), "tool_calls") + b"\n\n"
STOP = b"data: " + chunk({}, "stop") + b"\n\n"
WHOLE = b"data: " + chunk(call('{"text":"A"}', name="note"), "tool_calls") + b"\n\n"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b": hello\n\nid: 1\nretry: 5\nx-trace: 7\n" + TEXT + b"\n\n\ndata:\n\n" + OPEN + CLOSE, None),
        ((TEXT + OPEN + CLOSE).replace(b"data: ", b"data:"), None),
        ((TEXT + OPEN + CLOSE).replace(b' "delta"', b'\ndata: "delta"'), None),
        (b"\n \n" + TEXT + STOP + b"data: [DONE]", None),
        (BOM + TEXT + OPEN + CLOSE, None),
        (TEXT + WHOLE.rstrip(), None),
        (TEXT + STOP + b"data: null\n\n", None),
        (TEXT.replace(b'"Hi"', b'"Hi", "logprob": -Infinity') + STOP, None),
        (TEXT + OPEN + CLOSE.rstrip(), "malformed_stream"),
        (BOM + OPEN + CLOSE, "malformed_stream"),
        (TEXT + BOM + WHOLE, "malformed_stream"),
        (TEXT + OPEN + CLOSE.replace(b'"id"', b'"logprob": NaN, "id"'), "malformed_stream"),
        (TEXT + ": hi\u2028".encode() + WHOLE + STOP, "malformed_stream"),
        (TEXT + b" " + WHOLE + STOP, "malformed_stream"),
        (TEXT + WHOLE[6:] + STOP, "malformed_stream"),
        (TEXT + b"data: [DONE]x\n\n", "malformed_stream"),
        (TEXT + b": \xff\n\n" + STOP, "malformed_stream"),
        (TEXT.replace(b"Hi", b"\xed\xa0\xbd") + STOP, "malformed_stream"),
        (b'data: {"choices": {"0": {}}}\n\n' + STOP, "malformed_stream"),
        (b"<html>Sign in</html>", "malformed_stream"),
        (WHOLE[6:] + WHOLE, "malformed_stream"),
        (b"data: " + b"[" * 400_000 + b"]" * 400_000 + b"\n\n", "limit_exceeded"),
        (b"data: [" + b"[]," * 1_000_000 + b"0]\n\n", "limit_exceeded"),
        (b"", "stream_incomplete"),
        (TEXT + STOP + TEXT[:30], "stream_incomplete"),
        (TEXT + b": hi\r" + WHOLE.replace(b"note", b"shred"), "tool_not_offered"),
    ],
    ids=lambda value: None if isinstance(value, str | None) else "",
)
def test_event_streams(body, reason):
    for reads in (body, split(body, max(1, len(body) // 500))):
        outcome = judge(*request("openai-chat", TOOLS), reads)
        assert outcome.reason == reason
        assert reason or outcome.shown + outcome.released == body


ELEMENT = json.dumps({"candidates": [{"content": {"parts": [{"text": 'a}"{\\'}]}}]}).encode()
LAST = b'{"candidates":[{"finishReason":"STOP"}]}'


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b" [" + ELEMENT + b"\n,\r\n" + LAST + b"]\n", None),
        (b"[" + ELEMENT + b"," + LAST, "stream_incomplete"),
        (b"[" + ELEMENT + b"]", "stream_incomplete"),
        (b"[" + ELEMENT + LAST + b"]", "malformed_stream"),
        ((b"[" + ELEMENT) * 9 + b"," + LAST + b"]", "malformed_stream"),
        (b"[" + ELEMENT + b",," + LAST + b"]", "malformed_stream"),
        (b"[" + ELEMENT + b"," + LAST + b"]" + LAST, "malformed_stream"),
        (b"[" + ELEMENT + b",[" + LAST + b"]]", "malformed_stream"),
    ],
)
def test_json_arrays(body, reason):
    for reads in (body, split(body, 1)):
        outcome = judge("/v1/models/m:streamGenerateContent", {"contents": []}, reads)
        assert outcome.reason == reason
        assert outcome.shown.endswith(ELEMENT)
        assert reason or outcome.shown + outcome.released == body


@pytest.mark.parametrize(
    "frame",
    [
        b'data: {"content":"a","content":"b"}\n\n',
        b'data: {"content":"a","cont\\u0065nt":"b"}\n\n',
        b'data: {"content":1}\n\n',
        b'data: {"content":"a","content" : "b"}\n\n',
    ],
)
def test_a_frame_whose_payload_is_in_doubt_has_no_shape(frame):
    assert Shape.of(frame, "content", frozenset()) is None


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (b"2", b'a","b'),
        (b"2", b'a",\n"b'),
        (b"2", b"a\\"),
        (b"2", b"\xff"),
        (b"02", b"a"),
        (b"", b"a"),
        (b"2,3", b"a"),
    ],
)
def test_a_hole_holds_exactly_one_value(number, text):
    frame = b'data: {"n":%s,"content":"%s"}\n\n'
    shape, healthy = Shape.of(frame % (b"1", b"a"), "content", frozenset("n")), frame % (b"10", b"\\n")
    assert shape.payloads(shape.run(healthy * 2, 0)) == [[b"\\n"] * 2]
    assert shape.run(healthy + frame % (number, text) + healthy, 0) in (healthy, b"")


@given(
    st.lists(
        st.sampled_from(
            [b"data: ", b"event: ", b"a.b", b"{", b"}", b" ", b"\n", b"\n\n", b"\xff", b"data: {}\n\n"]
        )
    )
)
@settings(derandomize=True, max_examples=500, deadline=None, database=None)
def test_a_frame_within_one_read_is_cut_as_one_that_spans_reads(parts):
    def cut(reads):
        framer, found = SseFramer(), []
        with suppress(FaultError):
            for read in reads:
                framer.feed(read)
                found += iter(framer.next_frame, None)
        return found

    body = b"event: a_b\ndata: {}\n\n" + b"".join(parts)
    assert cut([body]) == cut(split(body, 1))
