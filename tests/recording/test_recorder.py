"""What a live gateway writes."""

import asyncio
import gzip
import hashlib
import json
import os
import stat
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen

import aiohttp
import pytest

from gateway.guard import Policy
from gateway.recording import Recorder, capture, find_recordings, load, replay
from gateway.settings import SettingsError
from gateway.testing import replies
from gateway.testing.replies import Call, Reply
from gateway.testing.upstream import RawAnswer
from tests.judging import NOTE, TOOLS, split
from tests.processes import gateway_process, threaded_upstream
from tests.recording.making import HEALTHY, INVALID, capture_of, record

FRAMES = replies.frames("openai-chat", HEALTHY)


def only(folder):
    (found,) = find_recordings(folder)
    return load(found)


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("dialect", replies.DIALECTS)
async def test_the_exact_bytes_are_kept_with_the_decision(recording_rig, folder, dialect, stream):
    running = await recording_rig(HEALTHY)
    _, received = await running.ask(dialect, stream=stream)
    recording, (decision,) = only(folder), running.decisions
    assert (recording.folder / ("response.sse" if stream else "response.json")).read_bytes() == received
    assert recording.manifest["response"]["sha256"] == hashlib.sha256(received).hexdigest()
    assert (recording.folder.name, recording.decision["id"]) == (decision.recording, decision.id)
    assert (recording.ending, recording.decision["verdict"]) == ("clean", "allowed")
    assert [(tool.name, tool.schema) for tool in recording.offer.tools] == list(TOOLS.items())


async def test_a_compressed_body_is_kept_decoded(recording_rig, folder):
    body = b"".join(FRAMES)
    running = await recording_rig(RawAnswer([gzip.compress(body)], headers={"Content-Encoding": "gzip"}))
    await running.ask()
    assert (only(folder).body, only(folder).manifest["response"]["headers"]) == (body, {})


async def test_by_default_only_refusals_are_kept(recording_rig, folder):
    running = await recording_rig(HEALTHY, INVALID, RawAnswer([b"{}"], status=500), mode="refused")
    for _ in range(3):
        await running.ask()
    assert only(folder).decision["reason"] == "schema_invalid"


async def test_nothing_of_the_request_is_stored(recording_rig, folder):
    running = await recording_rig(
        RawAnswer(replies.frames("openai-responses", HEALTHY), headers={"Set-Cookie": "SECRET"})
    )
    path, request = replies.request("openai-responses", TOOLS, prompt="SECRET")
    request["tools"].append(
        {
            "type": "mcp",
            "server_label": "docs",
            "server_url": "http://SECRET",
            "headers": {"SECRET": "SECRET"},
        }
    )
    request["metadata"] = {"a SECRET as a name": "SECRET"}
    trace = "5ec2e7" * 5 + "00"
    headers = {
        "Authorization": "Bearer SECRET",
        "X-SECRET": "SECRET",
        "traceparent": f"00-{trace}-{'1' * 16}-01",
    }
    async with running.http.post(
        f"/SECRET{path}?key=SECRET&SECRET=1", json=request, headers=headers
    ) as response:
        await response.read()
    files = list(only(folder).folder.iterdir())
    assert len(files) == 2
    stored = "".join(file.read_text() for file in files).lower()
    assert "secret" not in stored and trace not in stored
    assert trace in running.decisions[0].traceparent


@pytest.mark.skipif(sys.platform == "win32", reason="no file modes")
def test_files_are_private(folder):
    recording = record(folder)
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (folder, recording, *recording.iterdir())]
    assert modes == [0o700, 0o700, 0o600, 0o600]


def test_names_sort_by_time(folder):
    made = [record(folder) for _ in range(5)]
    assert find_recordings(folder) == made


@pytest.mark.parametrize(
    ("answer", "config", "ending", "verdict", "reason"),
    [
        (RawAnswer(FRAMES, reset=True), "", "broken", "refused", "stream_incomplete"),
        (RawAnswer(FRAMES[:-3]), "", "clean", "refused", "stream_incomplete"),
        (RawAnswer([]), "", "clean", "refused", "stream_incomplete"),
        (INVALID, "", "cancelled_early", "refused", "schema_invalid"),
        (INVALID, "guard.mode = 'observe'", "clean", "refused", "schema_invalid"),
        (Reply("word " * 20), "guard.max_held_bytes = 2000", "over_limit", "undetermined", None),
        (RawAnswer([b"{}"], status=429), "", "clean", "relayed", None),
    ],
)
async def test_each_ending_is_noted(recording_rig, folder, answer, config, ending, verdict, reason):
    running = await recording_rig(answer, config=config, pause=0.005)
    await running.ask()
    recording = only(folder)
    assert (recording.ending, recording.manifest["response"]["complete"]) == (ending, ending == "clean")
    assert (replay(recording).verdict, replay(recording).reason) == (verdict, reason)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (RawAnswer([b"not gzip" * 9], headers={"Content-Encoding": "gzip"}), "malformed_stream"),
        (RawAnswer([b"unknown"], headers={"Content-Encoding": "compress"}), "malformed_stream"),
        (Reply(calls=HEALTHY.calls), "limit_exceeded"),
    ],
    ids=["corrupt", "unknown coding", "too long"],
)
async def test_a_refusal_that_the_kept_bytes_cannot_show_replays_as_it_was(
    recording_rig, replaying_rig, folder, answer, reason
):
    config = "guard.max_held_bytes = 1500"
    live = await recording_rig(answer, config=config)
    await live.ask()
    played = await replaying_rig(config=config)
    await played.ask()
    offline = replay(only(folder), Policy(max_held_bytes=1500))
    assert [live.decisions[0].reason, played.decisions[0].reason, offline.reason] == [reason] * 3


@pytest.mark.parametrize(
    ("answer", "config", "reason"),
    [
        (RawAnswer([b"not gzip" * 9], headers={"Content-Encoding": "gzip"}), "", "malformed_stream"),
        (Reply("word " * 200), "limits.max_total_held_bytes = 5000", None),
    ],
    ids=["corrupt", "over the budget"],
)
async def test_an_observer_that_cannot_read_on_does_not_blame_the_client(
    recording_rig, folder, answer, config, reason
):
    running = await recording_rig(answer, config=f"guard.mode = 'observe'\n{config}", pause=0.002)
    with pytest.raises(aiohttp.ClientPayloadError):
        await running.ask()
    assert (only(folder).ending, replay(only(folder)).reason) == ("cancelled_early", reason)


async def test_an_observed_request_to_an_unguarded_endpoint_replays_as_refused(recording_rig, folder):
    running = await recording_rig(RawAnswer([b"{}"]), config="guard.mode = 'observe'", mode="refused")
    async with running.http.post("/v1/other", json={"tools": [{}]}) as response:
        await response.read()
    await until(lambda: running.decisions)
    outcome = replay(only(folder))
    assert (outcome.verdict, outcome.reason, outcome.changed) == ("refused", "unsupported_endpoint", False)


async def test_a_response_whose_client_left_is_undetermined(recording_rig, folder):
    running = await recording_rig(Reply("word " * 500), pause=0.01)
    async with running.post() as response:
        await response.content.readany()
        response.close()
    await until(lambda: running.decisions)
    assert (only(folder).ending, replay(only(folder)).verdict) == ("client_left", "undetermined")


async def test_each_attempt_has_its_own(recording_rig, folder):
    running = await recording_rig(INVALID, HEALTHY, config="guard.retries = 1")
    await running.ask()
    decisions = [load(each).decision for each in find_recordings(folder)]
    assert [(each["attempt"], each["verdict"]) for each in decisions] == [(1, "refused"), (2, "allowed")]


@pytest.mark.parametrize(("reply", "reason"), [(HEALTHY, "recording_error"), (INVALID, "schema_invalid")])
async def test_a_failed_write_releases_no_call(recording_rig, folder, reply, reason):
    running = await recording_rig(reply)
    folder.rmdir()
    folder.write_text("in the way")
    _, received = await running.ask()
    assert f"callgate: {reason}: ".encode() in received
    assert b"tool_calls" not in received


async def test_calls_wait_for_the_write_and_other_work_does_not(recording_rig, folder, monkeypatch):
    writing, may_finish = threading.Event(), threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: (writing.set(), may_finish.wait(30)))
    running = await recording_rig(Reply(calls=HEALTHY.calls))
    asking = asyncio.create_task(running.ask())
    await until(writing.is_set)
    async with running.http.get("/_callgate/health") as health:
        assert (health.status, asking.done(), find_recordings(folder)) == (200, False, [])
    asking.cancel()
    await until(lambda: not running.gateway.in_flight)
    may_finish.set()
    await until(lambda: running.decisions)
    assert only(folder).ending == "clean"


async def test_an_unwritable_folder_stops_start_up(recording_rig, folder):
    folder.write_text("in the way")
    with pytest.raises(SettingsError, match=r"cannot write recordings to .*: it is not a folder"):
        await recording_rig()


# Run by the gateway's interpreter as it starts, so that the kill lands at a known point of a write.
STALL = """
import os, pathlib, time
real, here = os.{step}, pathlib.Path(__file__)

def stalling(*arguments):
    if here.with_name("stall").exists():
        here.with_name("stalled").touch()
        time.sleep(60)
    return real(*arguments)

os.{step} = stalling
"""


@pytest.mark.parametrize("step", ["fsync", "rename"])
def test_a_gateway_killed_in_a_write_leaves_no_part_of_a_recording(folder, tmp_path, step):
    (tmp_path / "sitecustomize.py").write_text(STALL.format(step=step))
    path, request = replies.request("openai-chat", TOOLS)
    received = bytearray()

    def ask():
        with urlopen(gateway.url + path, json.dumps(request).encode()) as response:
            for line in response:
                received.extend(line)

    with threaded_upstream(HEALTHY, HEALTHY) as upstream, ThreadPoolExecutor() as pool:
        options = ["--upstream", upstream.url, "--record", folder, "--record-mode", "all"]
        with gateway_process(*options, env={"PYTHONPATH": str(tmp_path)}) as gateway:
            ask()
            whole = bytes(received)
            received.clear()
            (tmp_path / "stall").touch()
            pool.submit(ask)
            gateway.wait_until((tmp_path / "stalled").exists, "begin to write")
            gateway.process.kill()
    assert b"tool_calls" in whole and b"tool_calls" not in received
    assert len(list(folder.iterdir())) == 2
    assert (only(folder).body, replay(only(folder)).verdict) == (whole, "allowed")


def test_a_full_disk_leaves_nothing_behind(folder, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        record(folder)
    assert list(folder.iterdir()) == []


def test_a_hook_gets_a_copy():
    made, decision = capture_of(*replies.request("openai-chat", TOOLS), FRAMES)
    made.recording(decision).manifest["offer"]["tools"][0]["schema"].clear()
    assert made.recording(decision).offer.tools[0].schema == NOTE


def test_a_schema_survives_to_the_digit(folder):
    schema = {"properties": {"n": {"const": 2**70 + 1, "description": "\ud800"}}}
    frames = replies.frames("openai-chat", Reply(calls=[Call("f", f'{{"n": {2**70}}}')]))
    Recorder(folder, "all").save(*capture_of(*replies.request("openai-chat", {"f": schema}), frames))
    assert only(folder).offer.tools[0].schema == schema


def test_reads_past_the_limit_are_noted_as_one(folder, monkeypatch):
    monkeypatch.setattr(capture, "MAX_READS", 3)
    body = b"".join(FRAMES)
    reads = load(record(folder, reads=split(body, 10))).reads()
    assert [data for _, data in reads] == [body[:10], body[10:20], body[20:]]
