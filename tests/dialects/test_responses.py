import json

import pytest

from gateway.guard import Rule
from gateway.testing.replies import request
from tests.judging import NOTE, TOOLS, guard_for, judge, sse

PATH, REQUEST = request("openai-responses", TOOLS)
A, B = '{"text":"A"}', '{"text":"B"}'
NOTE_TOOL = {"type": "function", "name": "note", "parameters": NOTE}


def call(arguments=A, **more):
    return {
        "type": "function_call",
        "id": "fc",
        "call_id": "a",
        "name": "note",
        "arguments": arguments,
        **more,
    }


def added(item, index=0):
    return {"type": "response.output_item.added", "output_index": index, "item": item}


def done(item, index=0):
    return {"type": "response.output_item.done", "output_index": index, "item": item}


def delta(text, index=0, item_id="fc"):
    return {
        "type": "response.function_call_arguments.delta",
        "output_index": index,
        "item_id": item_id,
        "delta": text,
    }


def completed(*output, **more):
    return {"type": "response.completed", "response": {"status": "completed", "output": list(output), **more}}


def created(**more):
    return {"type": "response.created", "sequence_number": 0, "response": {"id": "r", "output": [], **more}}


def reason(frames, sent=REQUEST, path=PATH, **options):
    return judge(path, sent, sse(*frames, named=True), **options).reason


def whole(item):
    return [created(), added(item), done(item), completed(item)]


START = [created(), added(call(""))]
OTHER = call(B, id="fc2", call_id="b")


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ([*START, delta(A), done(call()), completed()], None),
        (
            [*START, delta(A), done(call(' {"text": "\\u0041"}', status="in_progress")), completed(call())],
            None,
        ),
        ([*START, delta(A, item_id="x"), done(call(id="y")), completed(call(id="z"))], None),
        ([*START, done(call()), completed(call(namespace="functions"))], None),
        ([created(), completed(call())], None),
        (
            [
                created(),
                added(call("", id=None), None),
                delta(A, None, "a"),
                done(call(id=None), None),
                completed(),
            ],
            None,
        ),
        ([*START, delta(A), done(call()), added(OTHER, 1), completed(call(), OTHER)], "ambiguous_call"),
        ([*START, delta(A), done(call()), done(OTHER, 1), completed(call(), OTHER)], "ambiguous_call"),
        ([*START, delta(A), done(call(name="")), completed()], "ambiguous_call"),
        ([*START, delta(B), done(call()), completed(call())], "ambiguous_call"),
        ([*START, delta(A), done(call()), completed(call(B))], "ambiguous_call"),
        ([*START, delta(A), done(call()), completed(call('{"text":"B","text":"A"}'))], "ambiguous_call"),
        ([*START, delta(A), done(call(name="clock")), completed()], "ambiguous_call"),
        ([*START, delta(A), done(call(call_id="b")), completed()], "ambiguous_call"),
        ([*START, delta(A), done(call()), delta(" "), completed()], "ambiguous_call"),
        ([*START, delta(A), done(call()), done(OTHER, 1), completed(call())], "ambiguous_call"),
        ([*START, delta(A), done(call()), completed(call(), OTHER)], "ambiguous_call"),
        ([*START, added({**OTHER, "arguments": ""}, 1), delta(A, index=1), completed()], "ambiguous_call"),
        ([created(), delta(A), completed()], "ambiguous_call"),
        ([*START, delta(A), done(call()), done(call()), completed()], "duplicate_call_id"),
        ([created(output=[call("{}")]), completed()], "schema_invalid"),
        ([created(), completed(call("{}"))], "schema_invalid"),
        ([*START, delta(A), done(call(status="incomplete")), completed()], "truncated"),
        ([created(), completed(), done(call())], "stream_incomplete"),
    ],
)
def test_every_copy_of_a_call_must_agree(frames, expected):
    assert reason(frames) == expected


def test_true_and_one_are_different_copies():
    first, second = call('{"a":1}', name="clock"), call('{"a":true}', name="clock")
    assert reason([created(), done(first), completed(second)]) == "ambiguous_call"


@pytest.mark.parametrize(
    ("tool", "item"),
    [
        ({"type": "shell"}, {"type": "shell_call", "action": {"commands": ["ls"]}}),
        ({"type": "local_shell"}, {"type": "local_shell_call", "action": {"command": ["ls"]}}),
        ({"type": "apply_patch"}, {"type": "apply_patch_call", "operation": {"path": "a"}}),
        ({"type": "computer_use_preview"}, {"type": "computer_call", "action": {"type": "click"}}),
        (
            {"type": "tool_search"},
            {"type": "tool_search_call", "execution": "client", "arguments": {"q": "a"}},
        ),
        ({"type": "custom", "name": "sql"}, {"type": "custom_tool_call", "name": "sql", "input": "SELECT"}),
        (
            {"type": "mcp", "server_label": "s"},
            {"type": "mcp_approval_request", "server_label": "s", "name": "n"},
        ),
        ({"type": "teleport"}, {"type": "teleport_call", "to": "Mars"}),
    ],
)
def test_each_kind_of_client_call_is_held_and_must_be_offered(tool, item):
    frames = whole({"id": "i", "call_id": "c", **item})
    outcome = judge(PATH, {"tools": [tool]}, sse(*frames))
    assert (outcome.fault, outcome.shown, len(outcome.guard.batch.calls)) == (None, b"", 1)
    assert bool(outcome.notices) == (tool["type"] == "teleport")
    assert reason(frames) == "tool_not_offered"
    assert reason(frames[:-1], {"tools": [tool]}) == "stream_incomplete"


def test_builtin_calls_have_their_copies_compared_and_meet_rules():
    listing = {"type": "shell_call", "call_id": "c", "action": {"commands": ["ls"]}}
    wiping, sent = {**listing, "action": {"commands": ["rm"]}}, {"tools": [{"type": "shell"}]}
    rule = Rule("ls", "shell", schema={"properties": {"commands": {"const": ["ls"]}}})
    assert reason([created(), done(listing), completed(wiping)], sent) == "ambiguous_call"
    assert reason([created(), added(wiping), completed()], sent) == "truncated"
    assert reason(whole(listing), sent, rules=(rule,)) is None
    assert reason(whole(wiping), sent, rules=(rule,)) == "rule_violated"


@pytest.mark.parametrize(
    ("tool", "item"),
    [
        ({"type": "web_search"}, {"type": "web_search_call"}),
        (
            {"type": "x_search"},
            {"type": "custom_tool_call", "call_id": "xs_call_1", "name": "x_keyword_search"},
        ),
        ({"type": "tool_search"}, {"type": "tool_search_call", "execution": "server"}),
        (
            {"type": "shell", "environment": {"type": "container_auto"}},
            {"type": "shell_call", "call_id": "c"},
        ),
    ],
)
def test_provider_run_tools_stream(tool, item):
    frames = sse(*whole(item))
    outcome = judge(PATH, {"tools": [tool]}, frames)
    assert (outcome.fault, outcome.shown) == (None, b"".join(frames[:-1]))


def test_a_client_tool_cannot_hide_behind_a_search_id():
    assert (
        reason(whole(call("{}", call_id="xs_call_1")), {"tools": [NOTE_TOOL, {"type": "x_search"}]})
        == "schema_invalid"
    )


def update(**tools):
    return {"type": "configuration_update", "tools": tools}


REFERENCE = {"type": "function", "name": "note"}


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        ({"tools": [{"type": "namespace", "name": "crm", "tools": [NOTE_TOOL]}]}, "schema_invalid"),
        (
            {"tools": [NOTE_TOOL, {"type": "namespace", "name": "crm", "tools": [{"name": "x"}]}]},
            "tool_not_offered",
        ),
        ({"input": [{"type": "additional_tools", "tools": [NOTE_TOOL]}]}, "schema_invalid"),
        ({"input": [{"type": "tool_search_output", "tools": [NOTE_TOOL]}]}, "schema_invalid"),
        ({"input": [update(add=[{"definition": NOTE_TOOL}])]}, "schema_invalid"),
        ({"tools": [NOTE_TOOL], "input": [update(remove=[REFERENCE])]}, "tool_not_offered"),
        (
            {"tools": [NOTE_TOOL], "input": [update(replace=[]), update(add=[{"reference": REFERENCE}])]},
            "schema_invalid",
        ),
        ({"tools": [NOTE_TOOL], "tool_choice": {"type": "function", "name": "clock"}}, "tool_not_offered"),
        ({"tools": [{"type": "function", "function": NOTE_TOOL}]}, "schema_invalid"),
        ({"previous_response_id": "r"}, "tool_not_offered"),
        ({"previous_response_id": "r", "tools": [{"type": "tool_search"}]}, None),
    ],
)
def test_where_tools_are_offered(sent, expected):
    assert reason([created(), completed(call("{}", namespace="crm"))], sent) == expected


@pytest.mark.parametrize(
    ("path", "sent"), [(PATH, {"prompt": {"id": "p"}}), ("/v1/responses/r?stream=true", None)]
)
def test_the_echo_serves_where_the_request_shows_no_tools(path, sent):
    assert reason([created(tools=[NOTE_TOOL]), completed(call())], sent, path) is None
    assert reason([created(tools=[NOTE_TOOL]), completed(call("{}"))], sent, path) == "schema_invalid"
    assert reason([created(tools=[]), completed(call())], sent, path) == "tool_not_offered"
    unchecked = judge(path, sent, sse(created(), completed(call("{}"))))
    assert unchecked.fault is None
    assert "were not checked" in unchecked.notices[0]


def test_a_stream_resumed_inside_a_call_is_judged_by_the_final_echo():
    path, ending = "/v1/responses/r?stream=true&starting_after=4", {"tools": [NOTE_TOOL]}
    assert reason([delta('"A"}'), done(call()), completed(call(), **ending)], None, path) is None
    assert reason([done(OTHER, 1), completed(call(), OTHER, **ending)], None, path) is None
    assert reason([delta('"B"}'), done(call()), completed(call(), **ending)], None, path) == "ambiguous_call"
    assert (
        reason([delta("}"), done(call("{}")), completed(call("{}"), **ending)], None, path)
        == "schema_invalid"
    )


def test_polling_passes_until_there_is_a_call_to_run():
    def poll(status, *output):
        body = json.dumps({"status": status, "output": output, "tools": [NOTE_TOOL]}).encode()
        return judge("/v1/responses/r", None, body).reason

    assert [poll("queued"), poll("in_progress", call()), poll("completed", call())] == [
        None,
        "stream_incomplete",
        None,
    ]


@pytest.mark.parametrize("following", [[], [added(call(""))]], ids=["alone", "before a call"])
def test_heartbeats_are_comments_until_the_client_has_the_opening_frame(following):
    guard = guard_for(PATH, REQUEST)
    frames = sse({**created(), "sequence_number": 6}, *following)
    assert guard.feed(b"".join(frames)) == b""
    assert guard.heartbeat().startswith(b":")
    assert guard.open() == frames[0]
    assert guard.heartbeat() == b'event: keepalive\ndata: {"type":"keepalive","sequence_number":6}\n\n'


def test_free_text_may_be_split_inside_a_surrogate_pair():
    item = {"type": "custom_tool_call", "id": "fc", "call_id": "a", "name": "say"}
    halves = [
        {**delta(half), "type": "response.custom_tool_call_input.delta"} for half in ("\ud83d", "\ude00")
    ]
    frames = [created(), added(item), *halves, done({**item, "input": "😀"}), completed()]
    assert reason(frames, {"tools": [{"type": "custom", "name": "say"}]}) is None
