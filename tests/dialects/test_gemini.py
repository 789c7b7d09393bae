import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.dialects.gemini.schemas import as_json_schema
from gateway.testing.replies import request
from gateway.wire.frames import Frame
from gateway.wire.texts import LongText
from tests.judging import NOTE, TOOLS, guard_for, judge, sse

PATH, REQUEST = request("gemini", TOOLS)


def parts(*listed, **more):
    return {"candidates": [{"content": {"parts": list(listed)}, **more}]}


def call(**function_call):
    return parts({"functionCall": function_call})


def pieces(*listed):
    return call(partialArgs=[{"jsonPath": path, **value} for path, value in listed], willContinue=True)


STOP = parts(finishReason="STOP")
GOOD = call(name="note", args={"text": "A"})
BEGIN = call(name="clock", willContinue=True)
ONE = {"numberValue": 1}
BARE_ERROR = b'{\n  "error": {"code": 503, "message": "Overloaded"}\n}\n'


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ([GOOD, GOOD, parts(finishReason=1)], None),
        ([call(name="clock"), parts(finish_reason="STOP")], None),
        ([{"promptFeedback": {"blockReason": "SAFETY"}}], None),
        ([parts({"text": "Hi"}), BARE_ERROR], None),
        ([GOOD, BARE_ERROR], "provider_error"),
        ([GOOD, parts(finishReason=2)], "truncated"),
        ([GOOD, parts(finishReason="MALFORMED_FUNCTION_CALL")], "provider_error"),
        ([STOP, GOOD], "stream_incomplete"),
        ([parts({"function_call": {"name": "note", "args": {"text": 5}}}), STOP], "schema_invalid"),
        (
            [parts({"functionCall": {"name": "clock"}, "function_call": {"name": "note"}}), STOP],
            "ambiguous_call",
        ),
        ([call(name="clock", args="{}"), STOP], "malformed_arguments"),
        ([GOOD, parts({"function_call": {"name": "clock"}}), STOP], "ambiguous_call"),
        ([call(args={}), STOP], "ambiguous_call"),
        ([BEGIN, pieces(("$.a", ONE)), STOP], "truncated"),
        ([BEGIN, BEGIN, call(), STOP], "ambiguous_call"),
        ([BEGIN, pieces(("$.a[1]", ONE)), call(), STOP], "ambiguous_call"),
        ([BEGIN, pieces(("a", ONE)), call(), STOP], "ambiguous_call"),
        ([BEGIN, pieces(("$.a", ONE), ("$.a", ONE)), call(), STOP], "malformed_arguments"),
        ([BEGIN, pieces(("$.a", {"numberValue": '1,"b":2'})), call(), STOP], "malformed_stream"),
        ([BEGIN, pieces(("$.a", ONE)), call(args={"a": 2}), STOP], "ambiguous_call"),
    ],
)
def test_parts(frames, expected):
    assert judge(PATH, REQUEST, sse(*frames)).reason == expected


def test_partial_arguments_add_up():
    frames = sse(
        BEGIN,
        pieces(("$.a.b", {"stringValue": 'x"', "willContinue": True})),
        pieces(("$.a.b", {"stringValue": "y"}), ("$.a.c[0][0]", {"boolValue": False}), ("$.a.c[1].d", ONE)),
        call(willContinue=True),
        pieces(("$['e.f']", {"nullValue": "NULL_VALUE"}), ("$.g", {"stringValue": ""})),
        call(),
        STOP,
    )
    (checked,) = judge(PATH, REQUEST, frames).guard.checked_calls()
    assert checked.arguments == {"a": {"b": 'x"y', "c": [[False], {"d": 1}]}, "e.f": None, "g": ""}


def test_geminis_schema_form():
    written = {
        "type_": 6,
        "required": [],
        "properties": {
            "type": {"type": "INTEGER", "enum": ["1", "2"], "nullable": True},
            "list": {"type": 5, "min_items": "1", "maxItems": "0", "items": {"ref": "#/defs/leaf"}},
        },
        "defs": {"leaf": {"type": 0, "any_of": [{"type": "STRING", "pattern": ""}]}},
    }
    assert as_json_schema(written) == {
        "type": "object",
        "properties": {
            "type": {"type": "integer", "enum": [1, 2], "nullable": True},
            "list": {"type": "array", "minItems": 1, "items": {"$ref": "#/$defs/leaf"}},
        },
        "$defs": {"leaf": {"anyOf": [{"type": "string"}]}},
    }


def declared(spelling):
    return {"function_declarations": [{"name": "note", spelling: NOTE}]}


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        ({"tools": declared("parameters")}, "schema_invalid"),
        ({"tools": [declared("parametersJsonSchema")]}, "schema_invalid"),
        ({"tools": [declared("parameters_json_schema")]}, "schema_invalid"),
        ({**REQUEST, "tool_config": {"function_calling_config": {"mode": 3}}}, "tool_not_offered"),
        (
            {**REQUEST, "toolConfig": {"functionCallingConfig": {"allowedFunctionNames": ["clock"]}}},
            "tool_not_offered",
        ),
        ({"tools": [{"googleSearch": {}}]}, "tool_not_offered"),
        ({"tools": [{"computerUse": {}}]}, None),
    ],
)
def test_the_offer(sent, expected):
    assert judge(PATH, sent, sse(call(name="note"), STOP)).reason == expected


def test_tools_in_cached_content_cannot_be_checked_and_the_decision_says_so():
    outcome = judge(PATH, {"cachedContent": "cachedContents/1"}, sse(GOOD, STOP))
    assert outcome.fault is None
    assert outcome.notices == ["the request does not show tool 'note': its name and schema were not checked"]


def test_structured_output_can_be_asked_for_as_a_response_format():
    sent = {
        "generationConfig": {"responseFormat": [{"text": {"mimeType": "application/json", "schema": NOTE}}]}
    }
    assert judge(PATH, sent, sse(parts({"text": "{}"}), STOP)).reason == "schema_invalid"


paths = st.sampled_from(
    ["$.text"] * 6 + ["$.mode", "$.count", "$.a[0]", "$.a[1].b", "$.a[1]['c']", "$.a[2]", "$x"]
)
values = st.sampled_from(
    [
        *({"stringValue": text} for text in ("", "app", "a/é", 'l]"y', "\ud83d", 1.5)),
        *({"numberValue": number} for number in (1, -0.0, 9.5, 1e-7, 2**70, [1], float("nan"))),
        *({"stringValue": text, "willContinue": True} for text in ("é\n", "\ude00", "")),
        {"boolValue": True},
        {"nullValue": None},
        {},
    ]
)


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    st.sampled_from(["note", "clock"]),
    st.lists(st.lists(st.tuples(paths, values), max_size=2), max_size=6),
    st.sampled_from([900, 10**9]),
)
def test_a_run_of_partial_arguments_is_read_as_each_of_its_frames_is(name, assignments, effort):
    first = pieces(("$.text", {"stringValue": "A"}))
    whole = b"".join(
        sse(call(name=name, willContinue=True), first, *(pieces(*each) for each in assignments), call(), STOP)
    )
    fast, general = judge(PATH, REQUEST, whole, effort=effort), judge(PATH, REQUEST, whole, fast=False)
    assert fast == general
    assert fast.fault or fast.guard.checked_calls() == general.guard.checked_calls()


def piece_frame(member):
    return (
        b'data: {"candidates":[{"content":{"parts":[{"functionCall":{%s"willContinue":true}}]}}]}\n\n'
        % member
    )


spellings = st.sampled_from(
    [
        *(
            b'"numberValue":' + each
            for each in b"0 -0 -0.0 01 1. 1E+2 -7 1.10 1e999 true 1234567890123456789012".split()
        ),
        *(b'"boolValue":' + each for each in (b"true", b" false", b"1", b'"x"')),
        *(
            b'"stringValue":"%s"' % each
            for each in (b"", rb"\/\u003c", rb"\n\"}]\\", rb"\ud83d", rb"\ude00", b"\xc3\xa9\x7f")
        ),
        b'"stringValue": "a", "willContinue": true',
        b'"stringValue":"a","stringValue":"b"',
        b'"stringValue":1',
    ]
)


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.sampled_from([0, 1, 1, 1, None]), spellings), min_size=2, max_size=7),
    st.sampled_from([b":", b": "]),
)
def test_a_run_gives_the_same_text_however_its_values_are_spelt(steps, colon):
    sent, row = sse(BEGIN), 0
    for step, value in [(0, b'"numberValue":1'), *steps]:
        row += step or 0
        member = b'"partialArgs":[{"jsonPath":"$.r[%d].\xc3\xa9",%s}],' % (row, value)
        sent.append(piece_frame(b"" if step is None else member))
    whole = b"".join(sent + sse(call(), STOP)).replace(b'":', b'"' + colon)
    fast, general = judge(PATH, REQUEST, whole), judge(PATH, REQUEST, whole, fast=False)
    assert fast == general
    assert fast.fault or fast.guard.checked_calls() == general.guard.checked_calls()


def test_the_empty_frames_that_end_each_object_do_not_break_a_run(monkeypatch):
    rows = (
        piece_frame(b'"partialArgs":[{"jsonPath":"$.r[%d].a","numberValue":1}],' % row) for row in range(50)
    )
    guard, read = guard_for(PATH, REQUEST), []
    general = guard._reader.read
    monkeypatch.setattr(guard._reader, "read", lambda frame: read.append(frame) or general(frame))
    guard.feed(b"".join([*sse(BEGIN), piece_frame(b"").join(rows), *sse(call(), STOP)]))
    guard.finish()
    assert (guard.checked_calls()[0].arguments, len(read)) == ({"r": [{"a": 1}] * 50}, 4)


def test_pieces_in_the_other_spelling_are_read_once_the_first_is_gone():
    other = b'"partial_args":[{"jsonPath":"$.b","numberValue":2}],'
    sent = [piece_frame(b'"partialArgs":[{"jsonPath":"$.a","numberValue":1}],' + other), piece_frame(other)]
    outcome = judge(PATH, REQUEST, b"".join([*sse(BEGIN), *sent, *sse(call(), STOP)]))
    assert outcome.guard.checked_calls()[0].arguments == {"a": 1, "b": 2}


def test_a_huge_piece_is_judged_without_being_joined():
    text = 'é😀"\n' * 100_000
    last = call(
        partialArgs=[{"jsonPath": "$.a", "stringValue": text}, {"jsonPath": "$.b", "numberValue": 1.5}]
    )
    (checked,) = judge(PATH, REQUEST, sse(BEGIN, last, STOP)).guard.checked_calls()
    assert checked.arguments == {"a": text, "b": 1.5}
    guard = guard_for(PATH, REQUEST)
    *_, event = guard.dialect.reader(guard.batch.offer).read(Frame(b"", json.dumps(last).encode()))
    assert type(event.text) is LongText


@pytest.mark.parametrize(("length", "reason"), [(65_536, None), (65_537, "limit_exceeded")])
def test_a_path_has_a_limit(length, reason):
    sent = sse(BEGIN, pieces(("$.".ljust(length, "a"), ONE)), call(), STOP)
    assert judge(PATH, REQUEST, sent).reason == reason
