"""Limits, back-pressure, metrics and shutting down."""

import asyncio
import io
import itertools
import json

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from gateway.testing.replies import Call, Reply, frames, request
from gateway.testing.upstream import RawAnswer, ScriptedUpstream
from tests.judging import TOOLS
from tests.processes import gateway_process
from tests.server.rigs import GOOD, until
from tests.server.test_http import COMPRESSORS

PATH, REQUEST = request("openai-chat", TOOLS)
MIB = 1024 * 1024


def padded(size):
    return json.dumps(REQUEST).encode().ljust(size)


async def test_a_request_of_64_mib_passes_and_a_larger_one_is_refused_unread(rig):
    running = await rig(Reply(calls=[GOOD]))
    assert (await running.http.post(PATH, data=io.BytesIO(padded(64 * MIB)))).status == 200
    assert running.upstream.requests[0].body == padded(64 * MIB)
    reader, writer = await asyncio.open_connection(*running.gateway.url.removeprefix("http://").split(":"))
    writer.write(
        f"POST {PATH} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {64 * MIB + 1}\r\n\r\n".encode()
    )
    assert (await reader.readline()).startswith(b"HTTP/1.1 413")
    writer.close()


@pytest.mark.parametrize("encoding", [*COMPRESSORS, "chunked"])
async def test_the_limit_holds_for_what_a_request_expands_to(rig, encoding):
    running = await rig(Reply("Hi"), config="limits.max_request_bytes = 100_000")
    for size, status in [(100_000, 200), (100_001, 413)]:
        options = {"data": padded(size), "chunked": True}
        if encoding in COMPRESSORS:
            options = {"data": COMPRESSORS[encoding](padded(size)), "headers": {"Content-Encoding": encoding}}
        assert (await running.http.post(PATH, **options)).status == status


async def test_a_client_may_ask_before_it_sends(rig):
    running = await rig(Reply("Hi"))
    assert (await running.ask(expect100=True))[0].status == 200


async def test_a_request_that_stalls_is_given_up(rig):
    running = await rig(config="limits.client_stall_seconds = 0.1")
    reader, writer = await asyncio.open_connection(*running.gateway.url.removeprefix("http://").split(":"))
    writer.write(f"POST {PATH} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{{".encode())
    assert (await reader.readline()).startswith(b"HTTP/1.1 408")
    writer.close()


async def test_an_endless_frame_is_refused(rig):
    chunks = itertools.chain([b"data: "], itertools.repeat(b"x" * 65536, 2000))
    running = await rig(RawAnswer(chunks), config="guard.max_held_bytes = 1_000_000")
    response, _ = await running.ask()
    assert (response.status, response.headers["x-callgate-reason"]) == (400, "limit_exceeded")
    assert running.decisions[0].bytes_received < 2_000_000


async def test_past_the_budget_for_all_streams_the_answer_is_503(rig):
    chunks = frames("openai-chat", Reply(calls=[Call("note", json.dumps({"text": "x" * 700}))]))
    size = sum(map(len, chunks))
    slow = RawAnswer([b"".join(chunks[:-1]), chunks[-1]], pause=60)
    running = await rig(
        slow, respond=lambda seen: RawAnswer(chunks), config=f"limits.max_total_held_bytes = {size * 3 // 2}"
    )
    holder = asyncio.create_task(running.ask())
    await until(lambda: running.gateway.services.budget.used > size * 0.9)
    response, _ = await running.ask()
    assert (response.status, response.headers["retry-after"]) == (503, "1")
    assert (running.decisions[0].reason, running.decisions[0].status) == ("limit_exceeded", 503)
    holder.cancel()
    await until(lambda: running.gateway.services.budget.used == 0)
    assert (await running.ask())[0].status == 200


async def test_a_client_that_stops_reading_slows_the_upstream_and_is_then_dropped(rig):
    text = frames("openai-chat", Reply("x" * 60_000), 60_000)[1]
    running = await rig(RawAnswer(itertools.repeat(text, 5000)), config="limits.client_stall_seconds = 0.3")
    async with running.post():
        await until(lambda: running.decisions)
        await running.upstream.requests[0].ended.wait()
    assert running.decisions[0].verdict == "abandoned"
    assert running.upstream.requests[0].chunks_sent < 1000


async def test_metrics_count_decisions_and_carry_no_model_text(rig):
    doomed = Reply(calls=[Call("shred_it", "{}"), *[GOOD] * 99])
    running = await rig(doomed, Reply(calls=[GOOD]), config="guard.retries = 1", pause=0.002)
    trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
    await running.ask(headers={"traceparent": trace})
    text = await (await running.http.get("/_callgate/metrics")).text()
    values = {
        (sample.name.removeprefix("callgate_"), sample.labels.get("reason")): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert values["decisions_total", "tool_not_offered"] == values["decisions_total", ""] == 1
    assert values["retries_total", None] == values["early_cancellations_total", None] == 1
    assert values["hold_seconds_count", None] == values["added_latency_seconds_count", None] == 2
    assert values["streams", None] == values["held_bytes", None] == 0
    assert "shred_it" not in text
    assert running.upstream.requests[0].headers["traceparent"] == running.decisions[1].traceparent == trace


async def test_sigterm_fails_readiness_lets_streams_finish_and_refuses_the_rest():
    short, endless = Reply("Hi", [GOOD] * 10), Reply("Hi", [GOOD] * 128)
    async with ScriptedUpstream(short, endless, pause=0.02) as upstream:
        with gateway_process(
            "--upstream", upstream.url, config="limits.shutdown_grace_seconds = 4"
        ) as gateway:
            async with aiohttp.ClientSession(gateway.url) as http:
                first, second = [await http.post(PATH, json=REQUEST) for _ in range(2)]
                gateway.process.terminate()
                while (await http.get("/_callgate/ready")).status == 200:
                    await asyncio.sleep(0.01)
                assert (await http.get("/_callgate/health")).status == 200
                assert (await http.post(PATH, json=REQUEST)).headers["retry-after"] == "1"
                assert await first.read() == b"".join(frames("openai-chat", short))
                refused = await second.read()
            assert b"stream_incomplete: the gateway is shutting down" in refused
            assert b'"note"' not in refused
            assert gateway.process.wait(30) == 0


@pytest.mark.parametrize(
    ("value", "count"), [(b"[],", 1_000_000), (b"{},", 4_000_000)], ids=["lists", "objects"]
)
async def test_a_request_of_nothing_but_brackets_is_refused_unparsed(rig, value, count):
    running = await rig()
    assert (await running.http.post(PATH, data=io.BytesIO(b'{"a":[' + value * count + b"0]}"))).status == 413
