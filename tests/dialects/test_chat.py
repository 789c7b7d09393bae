import pytest

from gateway.guard import Rule
from gateway.testing.replies import request
from tests.judging import NOTE, TOOLS, guard_for, judge, sse

PATH, REQUEST = request("openai-chat", {**TOOLS, "go": {}, "gogo": {}})
A, B = '{"text":"A"}', '{"text":"B"}'
DONE = b"data: [DONE]\n\n"
USAGE = {"choices": [], "usage": {"prompt_tokens": 3, "completion_tokens": 4}}


def chunk(delta=None, choice=0, **more):
    return {"choices": [{"index": choice, "delta": delta or {}, **more}]}


def entry(arguments, name=None, **more):
    return {"function": {"name": name, "arguments": arguments}, **more}


def piece(arguments, name=None, choice=0, **more):
    return chunk({"tool_calls": [entry(arguments, name, **more)]}, choice)


def message(*entries):
    return chunk(message={"tool_calls": list(entries)})


FINISH = chunk(finish_reason="tool_calls")
WHOLE = piece(A, "note", index=0, id="a")
OPEN = piece('{"text":', "note", index=0, id="a")


@pytest.mark.parametrize(
    ("frames", "texts"),
    [
        ([OPEN, piece('"A"}', "note", index=0, id="a"), FINISH, FINISH, USAGE], [A]),
        ([OPEN, piece('"A"}', "", index=0, id=""), chunk(finish_reason="eos")], [A]),
        ([OPEN, piece('"A"}'), FINISH], [A]),
        ([OPEN, piece('"A"}', index=-1), FINISH], [A]),
        ([piece("", index=0), WHOLE, FINISH], [A]),
        ([OPEN, piece(B, "note", index=1, id="b"), piece('"A"}', index=0), FINISH], [A, B]),
        ([WHOLE, piece(B, "note", index=0, id="b"), FINISH], [A, B]),
        ([piece(A, "note", id="a"), piece(B, "note", id="b"), FINISH], [A, B]),
        ([WHOLE, USAGE, DONE], [A]),
        ([WHOLE, piece(B, "note", index=1, id="b"), piece("", "", id=""), FINISH], [A, B]),
        (
            [chunk(WHOLE["choices"][0]["delta"], message={"tool_calls": [entry(A, "note", id="a")]}), FINISH],
            [A],
        ),
        ([chunk({"content": "Hi"}), {"object": "error", "message": "Overloaded"}], []),
        ([WHOLE, message(entry(' { "text": "A" }', "note", id="a")), FINISH], [A]),
        ([piece({"text": "A"}, "note", index=0, id="a"), FINISH], ['{"text": "A"}']),
        (
            [WHOLE, piece(B, "note", 1, index=0, id="b"), FINISH, chunk(choice=1, finish_reason="stop")],
            [A, B],
        ),
        (
            [
                chunk({"function_call": {"name": "note", "arguments": A}}),
                chunk(finish_reason="function_call"),
            ],
            [A],
        ),
        (
            [
                chunk({"content": "Hi", "function_call": {"name": "", "arguments": ""}, "tool_calls": None}),
                DONE,
            ],
            [],
        ),
        (
            [piece('{"text":"\ud83d', "note", index=0, id="a"), piece('\ude00"}', index=0), FINISH],
            ['{"text":"😀"}'],
        ),
    ],
)
def test_healthy_oddities(frames, texts):
    outcome = judge(PATH, REQUEST, sse(*frames))
    assert outcome.fault is None
    assert [call.text for call in outcome.guard.checked_calls()] == texts


@pytest.mark.parametrize(
    ("frames", "reason"),
    [
        ([OPEN, piece('"A"}', "book", index=0), FINISH], "ambiguous_call"),
        ([OPEN, piece('"A"}', index=0, id="b"), FINISH], "ambiguous_call"),
        ([piece("", "go", index=0, id="a"), piece("{}", "go", index=0), FINISH], "ambiguous_call"),
        ([OPEN, piece(B, "note", index=0, id="b"), FINISH], "ambiguous_call"),
        ([piece("", "clock", index=0, id="a"), piece(B, "note", index=0, id="b"), FINISH], "ambiguous_call"),
        ([WHOLE, piece("", "clock", index=0, id="b"), FINISH], "ambiguous_call"),
        ([WHOLE, piece("", "note", index=1, id="b"), piece(B), FINISH], "ambiguous_call"),
        ([piece(A, "note", index="0", id="a"), FINISH], "ambiguous_call"),
        ([WHOLE, piece(B, index=1), FINISH], "ambiguous_call"),
        ([WHOLE, message(entry(B, "note", id="a")), FINISH], "ambiguous_call"),
        ([WHOLE, message(entry(A, "note", id="b")), FINISH], "ambiguous_call"),
        ([message(entry(A, "note", id="a")), WHOLE, FINISH], "ambiguous_call"),
        ([OPEN, DONE, piece('"A"}', index=0), FINISH], "ambiguous_call"),
        ([chunk({"tool_calls": [entry(A, "note", id="a")] * 2}), FINISH], "duplicate_call_id"),
        ([message(entry("{}", "note", id="a")), FINISH], "schema_invalid"),
        ([chunk(finish_reason="stop"), DONE, piece("{}", "note", index=0, id="a")], "schema_invalid"),
        ([WHOLE, chunk(finish_reason="tool_calls", native_finish_reason="MAX_TOKENS")], "truncated"),
        ([WHOLE, chunk(finish_reason="length"), FINISH], "truncated"),
        ([WHOLE, chunk(finish_reason="gave_up")], "provider_error"),
        ([WHOLE, chunk(finish_reason="length"), {"error": {"message": "No"}}], "provider_error"),
        (
            [WHOLE, chunk(message={"content": "Hi"}), piece(B, "note", index=0, id="b"), FINISH],
            "ambiguous_call",
        ),
        ([WHOLE, {"object": "error", "message": "No"}, USAGE, DONE], "provider_error"),
        ([WHOLE, b'event: error\ndata: {"message":"No"}\n\n', USAGE, DONE], "provider_error"),
        ([WHOLE, chunk(finish_reason="tool_calls", native_finish_reason="SAFETY")], "content_filtered"),
        ([WHOLE, chunk(finish_reason="content_filter: PROHIBITED_CONTENT")], "content_filtered"),
        ([chunk(choice=choice) for choice in range(16_385)], "limit_exceeded"),
        ([FINISH, WHOLE, DONE], "stream_incomplete"),
        ([USAGE, WHOLE, DONE], "stream_incomplete"),
        ([WHOLE, piece(B, "note", 1, index=0, id="b"), FINISH, USAGE, DONE], "stream_incomplete"),
        ([chunk({"content": "a"}, choice) for choice in range(1025)], "limit_exceeded"),
    ],
)
def test_faults(frames, reason):
    assert judge(PATH, REQUEST, sse(*frames)).reason == reason


@pytest.mark.parametrize(
    ("choice", "reason"),
    [
        ("none", "tool_not_offered"),
        ("required", None),
        ({"type": "function", "function": {"name": "note"}}, None),
        ({"type": "function", "function": {"name": "clock"}}, "tool_not_offered"),
        (
            {"type": "allowed_tools", "allowed_tools": {"tools": [{"function": {"name": "clock"}}]}},
            "tool_not_offered",
        ),
    ],
)
def test_tool_choice(choice, reason):
    assert judge(PATH, {**REQUEST, "tool_choice": choice}, sse(WHOLE, FINISH)).reason == reason


def test_legacy_functions_are_an_offer():
    sent = {"functions": [{"name": "note", "parameters": NOTE}]}
    frames = sse(chunk({"function_call": {"name": "note", "arguments": "{}"}}), FINISH)
    assert judge(PATH, sent, frames).reason == "schema_invalid"


def test_a_custom_tool_takes_free_text_which_rules_see_as_input():
    sent = {"tools": [{"type": "custom", "custom": {"name": "sql"}}]}
    frames = sse(
        chunk({"tool_calls": [{"index": 0, "id": "a", "custom": {"name": "sql", "input": "DROP t"}}]}), FINISH
    )
    reads_only = Rule("reads", "sql", schema={"properties": {"input": {"pattern": "^SELECT"}}})
    assert judge(PATH, sent, frames).guard.checked_calls()[0].arguments == {"input": "DROP t"}
    assert judge(PATH, sent, frames, rules=(reads_only,)).reason == "rule_violated"
    assert judge(PATH, {"tools": [{"function": {"name": "sql"}}]}, frames).reason == "tool_not_offered"


def test_a_finish_is_let_go_when_more_text_follows_but_an_unknown_frame_is_not():
    text, stop, unknown = sse(chunk({"content": "a"}), chunk(finish_reason="stop"), {"novel": True})
    guard = guard_for(PATH, REQUEST)
    assert list(map(guard.feed, [text, stop, text, unknown, text])) == [text, b"", stop + text, b"", b""]


def test_reasoning_streams_and_the_models_own_refusal_is_not_structured_output():
    sent = {"response_format": {"type": "json_object"}}
    frames = sse(chunk({"reasoning_content": "{"}), chunk({"refusal": "No."}), chunk(finish_reason="length"))
    outcome = judge(PATH, sent, frames)
    assert (outcome.fault, outcome.shown) == (None, frames[0] + frames[1])


def test_a_cut_choice_stops_the_generation_of_the_others():
    guard = guard_for(PATH, REQUEST)
    guard.feed(b"".join(sse(WHOLE, chunk(finish_reason="length"), chunk({"content": "a"}, 1))))
    assert guard.fault.reason == "truncated"


def test_the_providers_error_explains_the_broken_connection_after_it():
    outcome = judge(PATH, REQUEST, sse({"error": {"message": "Overloaded"}}), reset=True)
    assert outcome.fault.message == "callgate: provider_error: the provider reported an error: Overloaded"
