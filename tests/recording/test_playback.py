"""Recordings in the place of an upstream, through real sockets."""

import asyncio

import aiohttp
import pytest
from yarl import URL

from gateway.guard import Guard, Policy
from gateway.recording import find_recordings, load, replay
from gateway.recording.injection import FAULTS, InjectionError, NothingToInjectError, inject
from gateway.server.playback import PlayedAnswer
from gateway.settings import SettingsError
from gateway.testing import replies
from gateway.testing.replies import Reply
from gateway.testing.upstream import RawAnswer
from tests.exchanges import reference_exchanges
from tests.judging import TOOLS, split
from tests.recording.making import HEALTHY, INVALID, capture_of, record
from tests.reference import needs_reference


async def ask(running, prompt="Do the task.", headers=None, **fields):
    path, request = replies.request("openai-chat", TOOLS, prompt=prompt)
    async with running.http.post(path, json=request | fields, headers=headers) as response:
        return await response.read()


def streamed(text):
    return b"".join(replies.frames("openai-chat", Reply(text)))


@pytest.mark.parametrize("dialect", replies.DIALECTS)
async def test_the_guard_gets_the_original_reads(folder, replaying_rig, dialect, monkeypatch):
    reads, fed, feed = split(b"".join(replies.frames(dialect, HEALTHY)), 97), [], Guard.feed
    record(folder, dialect=dialect, reads=reads)
    monkeypatch.setattr(
        Guard, "feed", lambda guard, data, *more: fed.append(data) or feed(guard, data, *more)
    )
    running = await replaying_rig()
    response, received = await running.ask(dialect)
    assert (received, response.content_type) == (b"".join(reads), "text/event-stream")
    assert (list(filter(None, fed)), running.upstream.requests) == (reads, [])


async def test_errors_and_unguarded_endpoints_are_replayed(recording_rig, replaying_rig):
    limited = RawAnswer([b'{"error": {}}'], status=429, headers={"Retry-After": "7"})
    sound = RawAnswer([b"\x00\xff\r\n"], headers={"Content-Type": "audio/mpeg"})
    for running in (await recording_rig(limited, sound), None):
        running = running or await replaying_rig()
        response, received = await running.ask()
        assert (response.status, response.headers["Retry-After"], received) == (429, "7", b'{"error": {}}')
        async with running.http.post("/v1/audio/speech", json={"input": "hi"}) as response:
            assert (response.content_type, await response.read()) == ("audio/mpeg", b"\x00\xff\r\n")


async def test_identical_requests_take_turns_and_begin_again(folder, replaying_rig):
    for text in "ab":
        record(folder, Reply(text))
    running = await replaying_rig()
    assert [await ask(running) for _ in range(3)] == [streamed(text) for text in "aba"]


async def test_concurrent_clients_each_get_their_own_order(folder, replaying_rig):
    for turn in "123":
        for prompt in "xy":
            record(folder, Reply(prompt + turn), prompt=prompt)
    running = await replaying_rig()

    async def is_in_order(prompt, headers):
        received = [await ask(running, prompt, headers) for _ in range(3)]
        return received == [streamed(prompt + turn) for turn in "123"]

    scopes = [None, {"x-callgate-scope": "one"}, {"x-callgate-scope": "two"}]
    assert all(await asyncio.gather(*(is_in_order(prompt, scope) for prompt in "xy" for scope in scopes)))


async def test_a_miss_names_the_nearest_recording_and_the_difference(folder, replaying_rig):
    record(folder, dialect="anthropic")
    nearest = record(folder)
    running = await replaying_rig()
    path, request = replies.request("openai-chat", TOOLS, prompt="A private prompt.")
    async with running.http.post(path, json=request | {"seed": 1}) as response:
        message = (await response.json())["error"]["message"]
    assert (response.status, response.headers["x-should-retry"]) == (400, "false")
    assert message.endswith(f"{nearest}, messages.0 differs, seed is new")
    assert running.upstream.requests == []


async def test_ignored_fields_may_differ(folder, replaying_rig):
    record(folder, Reply("a"))
    running = await replaying_rig(ignore="seed,messages.0")
    assert await ask(running, "Another day.", seed=1) == streamed("a")
    assert b"user is new" in await ask(running, user="u")


@pytest.mark.parametrize(
    ("made", "config"),
    [({"broken": True}, ""), ({"reply": INVALID}, "guard.warn = ['schema_invalid']")],
    ids=["broken", "cancelled"],
)
async def test_an_incomplete_recording_never_ends_cleanly(folder, replaying_rig, made, config):
    record(folder, **made)
    received = await ask(await replaying_rig(config=config))
    assert b"callgate: stream_incomplete: " in received
    assert b"tool_calls" not in received
    with pytest.raises(aiohttp.ClientPayloadError):
        await ask(await replaying_rig(config="guard.mode = 'observe'"))


@pytest.mark.parametrize(("began", "waits"), [(None, [0, 0, 0]), (100.0, [1.5, 4, 9])])
async def test_the_recorded_pace_is_kept_on_request(folder, monkeypatch, began, waits):
    recording = load(record(folder, reads=split(streamed("a"), len(streamed("a")) - 1)))
    recording.manifest["response"].update(read_ms=[1500, 4000], end_ms=9000)
    answer, slept, sleep = PlayedAnswer(recording, Policy(), began), [], asyncio.sleep
    monkeypatch.setattr("gateway.server.playback.monotonic", lambda: 100.0)
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: slept.append(seconds) or sleep(0))
    while await answer.read():
        assert not answer.at_end()
    assert slept == waits


@pytest.mark.parametrize("fault", FAULTS)
async def test_an_injected_fault_releases_no_call(folder, replaying_rig, fault):
    record(folder)
    received = await ask(await replaying_rig(inject=fault, pace="recorded"))
    assert f"callgate: {FAULTS[fault][1]}: ".encode() in received
    assert b"tool_calls" not in received


async def test_a_bad_folder_stops_start_up(folder, replaying_rig):
    with pytest.raises(SettingsError, match=r"cannot read .*recordings: No such file"):
        await replaying_rig()
    folder.mkdir()
    with pytest.raises(SettingsError, match="there are no recordings in"):
        await replaying_rig()
    recording = record(folder)
    with pytest.raises(SettingsError, match=r"replay\.ignore cannot reach 'a\.b\.c'"):
        await replaying_rig(ignore="a.b.c")
    running = await replaying_rig()
    (recording / "response.sse").write_bytes(b"changed")
    assert b"response.sse is damaged" in await ask(running)
    with pytest.raises(SettingsError, match=r"response\.sse is damaged"):
        await replaying_rig()


@needs_reference
async def test_each_reference_exchange_replays_to_its_live_verdict(recording_rig, replaying_rig, folder):
    async def send(running, exchange):
        async with running.http.post(URL(exchange.path, encoded=True), json=exchange.request) as response:
            return response.status, await response.read(), running.decisions[-1].reason

    exchanges, quiet = reference_exchanges(), 'log_level = "error"'
    answers = [RawAnswer(split(each.body, 4096), reset=each.reset) for each in exchanges]
    running = await recording_rig(*answers, config=quiet)
    live = [await send(running, exchange) for exchange in exchanges]
    running = await replaying_rig(config=quiet)
    for exchange, recording, seen in zip(exchanges, find_recordings(folder), live, strict=True):
        outcome = replay(recording)
        assert (outcome.verdict == "allowed", outcome.reason) == (exchange.allowed, seen[-1]), exchange.id
        assert await send(running, exchange) == seen, exchange.id


@needs_reference
def test_faults_go_into_real_traffic():
    injected, impossible = 0, []
    for exchange in (each for each in reference_exchanges() if each.allowed):
        capture, decision = capture_of(exchange.path, exchange.request, [exchange.body])
        for fault in FAULTS:
            try:
                injected += replay(inject(capture.recording(decision), fault, Policy())).verdict == "refused"
            except NothingToInjectError:
                assert not decision.calls, exchange.id
            except InjectionError:
                impossible.append((fault, b'"function_call"' in exchange.body))
    # A legacy function_call has no ID to duplicate.
    assert set(impossible) <= {("duplicate-id", True)}
    assert injected > 2000
