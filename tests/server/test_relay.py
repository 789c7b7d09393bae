"""Guarded exchanges through real sockets."""

import asyncio
import json

import pytest

from gateway.testing.replies import DIALECTS, Call, Reply, body, frames
from gateway.testing.upstream import RawAnswer
from tests.server.rigs import GOOD, INVALID, until

every_dialect = pytest.mark.parametrize("dialect", DIALECTS)

LONG = Call("note", json.dumps({"text": "x" * 400}))


@every_dialect
@pytest.mark.parametrize("stream", [True, False])
async def test_a_healthy_response_arrives_whole_with_one_decision(rig, dialect, stream):
    reply = Reply("One moment.", [GOOD, GOOD])
    running = await rig(reply)
    response, received = await running.ask(dialect, stream=stream)
    assert received == (b"".join(frames(dialect, reply)) if stream else body(dialect, reply))
    (decision,) = running.decisions
    assert (decision.id, decision.dialect) == (response.headers["x-callgate-id"], dialect)
    assert (decision.verdict, decision.status, len(decision.calls)) == ("allowed", 200, 2)
    assert decision.usage["output_tokens"] == reply.output_tokens


@every_dialect
@pytest.mark.parametrize(
    ("reply", "status", "reason"),
    [
        (Reply(calls=[GOOD, INVALID]), 400, "schema_invalid"),
        (Reply(calls=[GOOD], finish=None), 502, "stream_incomplete"),
        (Reply(calls=[GOOD], error="Overloaded"), 502, "provider_error"),
    ],
)
async def test_a_refusal_before_any_text_has_a_real_status(rig, dialect, reply, status, reason):
    running = await rig(reply)
    response, received = await running.ask(dialect)
    assert (response.status, response.headers["x-callgate-reason"]) == (status, reason)
    assert json.loads(received)["error"]["message"].startswith(f"callgate: {reason}: ")
    assert running.decisions[0].status == status


MESSAGE = "callgate: schema_invalid: the arguments of 'note' broke the schema at /text: 'type'"
OPENAI_ERROR = (
    f'{{"message":"{MESSAGE}","type":"invalid_request_error","param":null,"code":"schema_invalid"}}'
)
GEMINI_ERROR = f'{{"code":400,"message":"{MESSAGE}","status":"INVALID_ARGUMENT"}}'
REFUSALS = {
    "openai-chat": f'data: {{"error":{OPENAI_ERROR}}}\n\n',
    "anthropic": "event: error\n"
    f'data: {{"type":"error","error":{{"type":"invalid_request_error","message":"{MESSAGE}"}}}}\n\n',
    "gemini": f'data: {{"error":{GEMINI_ERROR},"candidates":[{{"finishReason":"MALFORMED_FUNCTION_CALL",'
    f'"finishMessage":"{MESSAGE}","index":0}}]}}\n\n{{"error":{GEMINI_ERROR}}}',
}


@every_dialect
async def test_a_refusal_after_text_is_the_dialects_error_frames(rig, dialect):
    reply = Reply("One moment.", [GOOD, INVALID])
    running = await rig(reply)
    response, received = await running.ask(dialect)
    shown = running.decisions[0].bytes_forwarded
    assert (response.status, received[:shown]) == (200, b"".join(frames(dialect, reply))[:shown])
    assert b'"note"' not in received
    refusal = received[shown:].decode()
    if dialect in REFUSALS:
        assert refusal == REFUSALS[dialect]
        return
    error, failed = (json.loads(frame.partition("data: ")[2]) for frame in refusal.split("\n\n")[:-1])
    assert (error["type"], error["error"]) == ("error", json.loads(OPENAI_ERROR))
    assert (failed["type"], failed["sequence_number"]) == ("response.failed", error["sequence_number"] + 1)
    assert failed["response"]["error"] == {"code": "invalid_prompt", "message": MESSAGE}


async def test_a_json_array_stays_one_with_heartbeats_and_a_refusal(rig):
    chunks = frames("gemini", Reply("One moment.", [GOOD] * 8 + [INVALID]), json_array=True)
    running = await rig(RawAnswer(chunks, pause=0.02), config="guard.heartbeat_seconds = 0.03")
    async with running.http.post("/v1/models/m:streamGenerateContent", json={"contents": []}) as response:
        *shown, last = json.loads(await response.read())
    assert "".join(each["candidates"][0]["content"]["parts"][0]["text"] for each in shown) == "One moment."
    assert last["error"]["message"].startswith("callgate: tool_not_offered")


async def test_text_reaches_the_client_while_the_upstream_is_still_sending(rig):
    running = await rig(Reply("word" * 2000), pause=0.01)
    async with running.post() as response:
        await response.content.readuntil(b'"word"')
        assert not running.upstream.requests[0].ended.is_set()


@pytest.mark.parametrize(
    ("dialect", "heartbeat"),
    [
        ("openai-chat", b'"choices":[{"index":0,"delta":{},"finish_reason":null}]}\n\n'),
        ("openai-responses", b"event: keepalive\n"),
        ("anthropic", b'event: ping\ndata: {"type":"ping"}\n\n'),
        ("gemini", b"\r\n\r\n\n\n"),
    ],
)
async def test_heartbeats_are_all_that_a_long_hold_adds(rig, dialect, heartbeat):
    chunks = frames(dialect, Reply("Hi", [LONG]), 16, partial_args=dialect == "gemini")
    running = await rig(RawAnswer(chunks, pause=0.01), config="guard.heartbeat_seconds = 0.04")
    _, received = await running.ask(dialect)
    sent, shown = b"".join(chunks), running.decisions[0].bytes_forwarded
    assert received.startswith(sent[:shown])
    assert received.endswith(sent[shown:])
    assert received.count(heartbeat) > sent.count(heartbeat)


async def test_a_plain_response_has_no_heartbeat_and_always_a_real_status(rig):
    chunks = [b"\n"] * 10 + [body("openai-chat", Reply(calls=[INVALID]))]
    running = await rig(RawAnswer(chunks, pause=0.02), config="guard.heartbeat_seconds = 0.02")
    response, _ = await running.ask(stream=False)
    assert response.status == 400


async def test_a_silent_upstream_gets_no_heartbeats_and_is_given_up(rig):
    chunks = frames("openai-chat", Reply(calls=[GOOD]))
    config = "guard.heartbeat_seconds = 0.02\nlimits.upstream_silence_seconds = 0.4"
    running = await rig(RawAnswer([b"".join(chunks[:3]), *chunks[3:]], pause=60), config=config)
    _, received = await running.ask()
    assert received.count(b'"delta":{}') <= 1
    assert b"stream_incomplete: the upstream sent nothing for 0.4 s" in received
    await running.upstream.requests[0].ended.wait()


async def test_a_slow_model_is_not_an_error(rig):
    running = await rig(
        Reply(calls=[LONG]), piece=16, pause=0.05, config="limits.upstream_silence_seconds = 1"
    )
    await running.ask()
    assert running.decisions[0].verdict == "allowed"


async def test_a_doomed_call_stops_the_generation(rig):
    doomed = Call("note", json.dumps({"mode": "wipe", "text": "x" * 40_000}))
    running = await rig(Reply(calls=[doomed]), pause=0.002)
    await running.ask()
    seen, decision = running.upstream.requests[0], running.decisions[0]
    await seen.ended.wait()
    assert seen.hung_up
    assert (decision.cancelled_early, decision.fault.offset) == (True, 10)
    assert 0 < decision.at_byte <= decision.bytes_received


@pytest.mark.parametrize(
    "reply", [Reply("word" * 9000), Reply("word", [LONG] * 99)], ids=["flowing", "holding"]
)
async def test_a_client_that_leaves_stops_the_generation(rig, reply):
    running = await rig(reply, pause=0.005)
    async with running.post() as response:
        await response.content.readuntil(b'"word"')
        await asyncio.sleep(0.05)
        response.close()
    await running.upstream.requests[0].ended.wait()
    await until(lambda: not running.gateway.in_flight)
    assert running.upstream.requests[0].hung_up
    assert [each.verdict for each in running.decisions] == ["abandoned"]
    assert running.gateway.services.budget.used == 0


async def test_a_reset_after_the_finish_still_refuses(rig):
    running = await rig(RawAnswer(frames("openai-chat", Reply(calls=[GOOD]))[:-1], reset=True))
    response, _ = await running.ask()
    assert (response.status, running.decisions[0].cancelled_early) == (502, False)


async def test_a_large_batch_is_released_whole(rig):
    reply = Reply("Hi", [Call("note", json.dumps({"text": "é\n" * 400_000}))])
    running = await rig(reply, reply, piece=5000)
    assert (await running.ask())[1] == b"".join(frames("openai-chat", reply, 5000))
    assert (await running.ask(stream=False))[1] == body("openai-chat", reply)


async def test_a_stored_response_is_guarded_against_its_echo(rig):
    stored = json.loads(body("openai-responses", Reply(calls=[GOOD]))) | {"tools": []}
    running = await rig(RawAnswer([json.dumps(stored).encode()]))
    async with running.http.get("/v1/responses/resp_1") as response:
        assert response.headers["x-callgate-reason"] == "tool_not_offered"


async def test_a_bug_refuses_and_logs_its_traceback_without_its_message(rig, monkeypatch, capfd):
    secret = "an argument"
    monkeypatch.setattr("gateway.guard.batch.Batch.finish", lambda self: {}[secret])
    running = await rig(Reply(calls=[GOOD]))
    response, _ = await running.ask()
    assert (response.status, response.headers["x-callgate-reason"]) == (500, "internal_error")
    log = capfd.readouterr().err
    assert "KeyError" in log and "guard.py" in log and secret not in log
