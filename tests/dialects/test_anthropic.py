import json

import pytest

from gateway.testing.replies import request
from tests.judging import NOTE, TOOLS, judge, sse

PATH, REQUEST = request("anthropic", TOOLS)
A = '{"text":"A"}'


def use(name="note", given=None, **more):
    return {"type": "tool_use", "id": f"id-{name}", "name": name, "input": given or {}, **more}


def start(block, index=0):
    return {"type": "content_block_start", "index": index, "content_block": block}


def delta(text, index=0):
    return {
        "type": "content_block_delta",
        "index": index,
        "delta": {"type": "input_json_delta", "partial_json": text},
    }


def stop(index=0, **more):
    return {"type": "content_block_stop", "index": index, **more}


def opening(*content, **more):
    return {"type": "message_start", "message": {"content": list(content), **more}}


def ending(word="tool_use"):
    return {"type": "message_delta", "delta": {"stop_reason": word}}


def reason(frames, sent=REQUEST):
    return judge(PATH, sent, sse(*frames, named=True)).reason


TEXT = {"type": "text", "text": "Hi"}


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ([opening(), start(use()), delta(A), stop(), ending("end_turn")], None),
        ([opening(), start(use(given={"text": "A"})), delta(""), stop(), ending()], None),
        ([opening(use(given={"text": "A"}), stop_reason="tool_use"), {"type": "message_stop"}], None),
        ([opening(), start(TEXT, 3), stop(3), ending("end_turn")], None),
        (
            [
                opening(),
                start(TEXT),
                stop(incomplete=True),
                start({"type": "fallback"}),
                start(use("clock"), 1),
                ending(),
            ],
            None,
        ),
        ([opening(use(given={"text": 5}), stop_reason="tool_use")], "schema_invalid"),
        ([opening(), start(use(given={"text": "A"})), delta(A), ending()], "ambiguous_call"),
        ([opening(), start(use(), 1), delta(A, 1), start(use("clock"), 0), ending()], "ambiguous_call"),
        ([{**opening(use(given={"text": 5})), "error": "No"}], "provider_error"),
        ([opening(), start(use()), delta(A), stop(), start(use("clock"), 1), ending()], "ambiguous_call"),
        *(
            ([opening(), start(use("clock")), name + sse(delta("{}"))[0], ending()], "ambiguous_call")
            for name in (b"event:\n", b"event: other\n", b"event: content_block_delta\nevent\n")
        ),
        ([opening(), start(use()), delta(A, -1), ending()], "ambiguous_call"),
        ([opening(), start(use("clock")), stop(), delta("{}"), ending()], "ambiguous_call"),
        ([opening(), start(TEXT), opening(), start(use("clock"), 1), ending()], "ambiguous_call"),
        ([opening(), start(use("clock")), sse(delta("{}"))[0], ending()], "ambiguous_call"),
        (
            [opening(), start(use("clock")), b"event: ping\n" + sse(delta("{}"))[0], ending()],
            "ambiguous_call",
        ),
        ([opening(), start(use()), delta(A), stop(incomplete=True), ending()], "truncated"),
        ([opening(), start(use()), delta(A), stop(), ending("model_context_window_exceeded")], "truncated"),
        ([opening(), start(use()), delta(A), stop(), ending("server_timeout")], "provider_error"),
        ([opening(), start(use()), delta(A), stop(), {"type": "message_stop"}], "stream_incomplete"),
        ([opening(stop_reason="tool_use"), start(use()), delta(A), stop()], "stream_incomplete"),
    ],
)
def test_blocks(frames, expected):
    assert reason(frames) == expected


@pytest.mark.parametrize("kind", ["server_tool_use", "mcp_tool_use", "web_search_tool_result"])
def test_provider_run_tools_stream(kind):
    frames = sse(
        opening(),
        start({**use("search"), "type": kind}),
        delta('{"q'),
        stop(),
        ending("pause_turn"),
        named=True,
    )
    outcome = judge(PATH, REQUEST, frames)
    assert (outcome.fault, outcome.shown) == (None, b"".join(frames[:-1]))


def change(kind, **tool):
    return {"role": "user", "content": [{"type": kind, "tool": tool}]}


NOTE_TOOL = {"name": "note", "input_schema": NOTE}
REMOVAL = change("tool_removal", type="tool_reference", name="note")
BROWSER = {"tools": [{"type": "browser_toolset_20260801"}]}


@pytest.mark.parametrize(
    ("sent", "block", "expected"),
    [
        ({"tools": [{"type": "bash_20250124", "name": "bash"}]}, use("bash"), None),
        (BROWSER, use("find", toolset_name="browser"), None),
        (BROWSER, use("find"), "tool_not_offered"),
        (BROWSER, use("find", toolset_name="computer"), "tool_not_offered"),
        (
            {"messages": [change("tool_addition", type="tool_definition", definition=NOTE_TOOL)]},
            use(),
            "schema_invalid",
        ),
        ({"tools": [NOTE_TOOL], "messages": [REMOVAL]}, use(), "tool_not_offered"),
        (
            {
                "tools": [NOTE_TOOL],
                "messages": [REMOVAL, change("tool_addition", type="tool_reference", name="note")],
            },
            use(),
            "schema_invalid",
        ),
        ({**REQUEST, "tool_choice": {"type": "tool", "name": "note"}}, use("clock"), "tool_not_offered"),
        ({**REQUEST, "tool_choice": {"type": "none"}}, use("clock"), "tool_not_offered"),
    ],
)
def test_the_offer(sent, block, expected):
    assert reason([opening(), start(block), stop(), ending()], sent) == expected


def test_vertex_names_the_model_in_the_path():
    path = "/v1/projects/p/locations/l/publishers/anthropic/models/claude@1:streamRawPredict"
    sent = {"tools": [NOTE_TOOL], "stream": True}
    outcome = judge(path, sent, sse(opening(), start(use()), ending(), named=True))
    assert (outcome.reason, outcome.guard.batch.offer.model) == ("schema_invalid", "claude@1")


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"type": "content_block_stop", "content": [use()]}, "schema_invalid"),
        ({"type": "error", "content": [use()]}, "provider_error"),
        ({"choices": [{"message": {}}]}, "malformed_stream"),
    ],
)
def test_a_plain_body_is_a_message_whatever_its_type_says(document, expected):
    assert judge(PATH, REQUEST, json.dumps(document).encode()).reason == expected
