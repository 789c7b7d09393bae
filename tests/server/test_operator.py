"""Observe mode, validators, hooks and retries."""

import asyncio
import gzip
import io
import json

import aiohttp
import pytest

from gateway.server.lifecycle import drain
from gateway.settings import SettingsError
from gateway.testing.replies import DIALECTS, Call, Reply, frames, request
from gateway.testing.upstream import RawAnswer
from tests.judging import NOTE
from tests.server import extensions
from tests.server.rigs import GOOD, INVALID, until

every_dialect = pytest.mark.parametrize("dialect", DIALECTS)

HEALTHY = Reply("Second try.", [GOOD])
COUNTED = Call("note", '{"text":"A","count":1}')


@pytest.fixture(autouse=True)
async def fresh_extensions(rig):
    extensions.seen.clear()
    extensions.release.clear()
    yield
    extensions.release.set()


def using(setting, name, more=""):
    value = f'"{extensions.__name__}:{name}"'
    return f"[guard]\n{setting} = {f'[{value}]' if setting == 'validators' else value}\n{more}"


@every_dialect
async def test_observing_changes_nothing_and_reports_what_would_have_been(rig, dialect):
    reply = Reply("Hi", [INVALID, GOOD])
    running = await rig(reply, config='[guard]\nmode = "observe"\nretries = 2')
    response, received = await running.ask(dialect)
    assert (response.status, received) == (200, b"".join(frames(dialect, reply)))
    (decision,) = running.decisions
    assert (decision.mode, decision.reason, decision.status) == ("observe", "schema_invalid", 200)
    assert not decision.cancelled_early


async def test_observing_holds_nothing_back_and_hides_no_break(rig):
    chunks = frames("openai-chat", Reply(calls=[GOOD]))
    running = await rig(
        RawAnswer(chunks[:2], reset=True), RawAnswer([b"{}"]), config='guard.mode = "observe"'
    )
    async with running.post() as response:
        await response.content.readuntil(b'"note"')
        with pytest.raises(aiohttp.ClientPayloadError):
            await response.read()
    assert await (await running.http.post("/api/chat", json={"tools": [{}]})).read() == b"{}"
    assert [each.reason for each in running.decisions] == ["stream_incomplete", "unsupported_endpoint"]


@pytest.mark.parametrize("setting", ["validators", "on_capture"])
async def test_an_observers_own_code_keeps_nobody_waiting(rig, setting):
    running = await rig(HEALTHY, config=using(setting, "block", 'mode = "observe"'))
    await running.ask()
    assert not running.decisions
    extensions.release.set()
    await until(lambda: running.decisions)


async def test_a_validator_is_called_once_and_only_for_a_batch_that_has_passed(rig):
    replies = [Reply(calls=[GOOD, Call("clock", "{}", id="c")]), Reply(calls=[GOOD, INVALID]), Reply("Hi")]
    running = await rig(*replies, config=using("validators", "remember"))
    assert [(await running.ask())[0].status for _ in replies] == [200, 400, 200]
    ((note, clock),) = extensions.seen
    assert (note.name, note.arguments, note.text, clock.id) == ("note", {"text": "A"}, GOOD.arguments, "c")


@pytest.mark.parametrize(
    ("name", "reason", "words"),
    [
        ("reject", "rule_violated", "rejected the batch: 2 notes are too many"),
        ("reject_later", "rule_violated", "rejected the batch"),
        ("fill_in", "validator_error", "changed the calls"),
        ("coerce", "validator_error", "changed the calls"),
        ("strip", "validator_error", "changed the calls"),
        ("rewrite", "validator_error", "returned neither"),
        ("fail", "validator_error", "raised ValueError"),
        ("leave", "validator_error", "raised SystemExit"),
        ("block", "validator_error", "took over 0.5 s"),
        ("ignore_cancellation", "validator_error", "took over 0.5 s"),
    ],
)
async def test_validators_refuse(rig, name, reason, words):
    seconds = 0.5 if words.startswith("took over") else 60
    config = using("validators", name, f"validator_timeout_seconds = {seconds}\nretries = 1")
    running = await rig(Reply(calls=[COUNTED, GOOD]), config=config)
    response, received = await running.ask()
    assert (response.status, response.headers["x-callgate-reason"]) == (400, reason)
    assert f"{name} {words}" in json.loads(received)["error"]["message"]
    assert len(running.upstream.requests) == 1


async def test_slow_validators_delay_no_other_stream_and_no_leaving_client(rig):
    running = await rig(
        *[HEALTHY] * 40, Reply("Hi"), config=using("validators", "block", "validator_timeout_seconds = 60")
    )
    waiting = [await running.post() for _ in range(40)]
    await until(lambda: len(extensions.seen) == 40)
    await running.ask()
    for response in waiting:
        response.close()
    await until(lambda: not running.gateway.in_flight)
    assert len(running.decisions) == 1
    extensions.release.set()
    await until(lambda: len(running.decisions) == 41)


async def test_on_decision_gets_a_copy_and_cannot_fail_the_exchange(rig):
    running = await rig(HEALTHY, config=using("on_decision", "remember"))
    await running.ask()
    await until(lambda: extensions.seen)
    assert extensions.seen == [running.decisions[0].as_json()]
    failing = await rig(HEALTHY, config=using("on_decision", "fail"))
    assert (await failing.ask())[1] == b"".join(frames("openai-chat", HEALTHY))


async def test_on_capture_gets_the_response_and_refuses_if_it_fails(rig):
    running = await rig(HEALTHY, config=using("on_capture", "remember"))
    _, received = await running.ask()
    assert extensions.seen[0].body == received
    failing = await rig(Reply(calls=[GOOD]), Reply(calls=[INVALID]), config=using("on_capture", "fail"))
    reasons = [(await failing.ask())[0].headers["x-callgate-reason"] for _ in range(2)]
    assert reasons == ["recording_error", "schema_invalid"]


@pytest.mark.parametrize("name", ["absent", "seen"])
async def test_a_validator_that_cannot_be_loaded_stops_start_up(rig, name):
    with pytest.raises(SettingsError, match=name):
        await rig(config=using("validators", name))


@every_dialect
@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(
    ("call", "words"),
    [(INVALID, "'note' broke the schema at /text: 'type'"), (Call("shred", "{}"), "are: note, clock")],
)
async def test_a_retry_tells_the_model_and_the_client_sees_one_attempt(rig, dialect, stream, call, words):
    running = await rig(Reply("First try.", [call]), HEALTHY, config="guard.retries = 1")
    _, received = await running.ask(dialect, stream=stream, headers={"Idempotency-Key": "k"})
    first, second = running.upstream.requests
    assert received == b"".join(second.render(HEALTHY).chunks)
    conversation = next(name for name in ("messages", "input", "contents") if name in first.json)
    assert words in json.dumps(second.json[conversation][-1])
    assert second.json[conversation][-1]["role"] == "user"
    assert {**second.json, conversation: None} == {**first.json, conversation: None}
    assert "Idempotency-Key" not in second.headers
    assert [(each.attempt, each.verdict, each.retried) for each in running.decisions] == [
        (1, "refused", True),
        (2, "allowed", False),
    ]
    assert stream or running.decisions[0].usage["output_tokens"]


async def test_a_huge_prompt_is_retried_whole(rig):
    running = await rig(Reply(calls=[INVALID]), HEALTHY, config="guard.retries = 1")
    prompt = "é😀\n" * 100_000
    path, sent = request("openai-responses", {"note": NOTE})
    await (
        await running.http.post(path, data=io.BytesIO(json.dumps(sent | {"input": prompt}).encode()))
    ).read()
    assert running.upstream.requests[1].json["input"][0] == {"role": "user", "content": prompt}


async def test_a_broken_connection_is_retried_as_it_was(rig):
    broken = RawAnswer(frames("openai-chat", HEALTHY)[:5], reset=True)
    running = await rig(broken, HEALTHY, config="guard.retries = 1")
    assert (await running.ask())[1] == b"".join(frames("openai-chat", HEALTHY))
    assert running.upstream.requests[0].body == running.upstream.requests[1].body


async def test_structured_output_in_a_compressed_request_is_retried(rig):
    running = await rig(Reply('{"text":5}'), Reply('{"text":"A"}'), config="guard.retries = 1")
    path, sent = request("openai-chat", {}, output_schema=NOTE)
    await (
        await running.http.post(
            path, data=gzip.compress(json.dumps(sent).encode()), headers={"Content-Encoding": "gzip"}
        )
    ).read()
    assert running.decisions[-1].verdict == "allowed"
    assert "/text" in running.upstream.requests[1].json["messages"][-1]["content"]


@pytest.mark.parametrize(
    "answer",
    [
        Reply(calls=[GOOD], finish="length"),
        Reply(calls=[GOOD], finish="filtered"),
        Reply(calls=[Call("clock", "{}")]),
        RawAnswer(status=500),
        RawAnswer(status=307),
    ],
)
async def test_what_the_model_cannot_mend_is_not_retried(rig, answer):
    running = await rig(answer, config='guard.retries = 3\nrules = [{ tool = "clock", deny = true }]')
    response, _ = await running.ask()
    assert (response.ok, len(running.upstream.requests)) == (False, 1)


async def test_the_client_gets_the_last_refusal(rig):
    running = await rig(
        Reply("Hi", [INVALID]), Reply("Hi", [Call("shred", "{}")]), config="guard.retries = 1"
    )
    response, _ = await running.ask()
    assert (response.status, response.headers["x-callgate-reason"]) == (400, "tool_not_offered")


async def test_prose_still_streams_and_once_shown_is_not_retried(rig):
    running = await rig(RawAnswer(frames("openai-chat", HEALTHY)[:3], reset=True), config="guard.retries = 1")
    _, received = await running.ask(tools={})
    assert b'"Seco"' in received and b"stream_incomplete" in received
    assert len(running.upstream.requests) == 1


async def test_an_error_status_on_a_retry_after_heartbeats_ends_the_stream_with_an_error(rig):
    slow = RawAnswer(frames("openai-chat", Reply("word" * 20, [INVALID])), pause=0.01)
    running = await rig(
        slow, RawAnswer([b"busy"], status=429), config="[guard]\nretries = 1\nheartbeat_seconds = 0.03"
    )
    response, received = await running.ask()
    assert response.status == 200
    assert received.endswith(b'"code":"upstream_failed"}}\n\n')
    assert b"429" in received and b"word" not in received and b"busy" not in received


async def test_shutting_down_refuses_a_batch_whose_validator_is_still_running(rig):
    running = await rig(Reply(calls=[GOOD]), config=using("validators", "block"))
    asking = asyncio.create_task(running.ask())
    await until(lambda: extensions.seen)
    await drain(running.gateway)
    assert (await asking)[0].headers["x-callgate-reason"] == running.decisions[0].reason == "validator_error"


async def test_shutting_down_between_attempts_starts_no_other(rig):
    running = await rig(RawAnswer(reset=True), HEALTHY, config="guard.retries = 1")
    running.gateway.services.listeners.append(lambda _: asyncio.get_running_loop().call_soon(stop_all))

    def stop_all():
        for exchange in running.gateway.exchanges:
            exchange.stop()

    assert b"the gateway is shutting down" in (await running.ask())[1]
    assert len(running.upstream.requests) == 1
