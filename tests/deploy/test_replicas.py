"""Two replicas behind nginx, as config/nginx.conf sets it up."""

import asyncio
import os
from types import SimpleNamespace

import aiohttp
import pytest

from gateway.testing import replies
from gateway.testing.replies import Call, Reply
from gateway.testing.upstream import RawAnswer, ScriptedUpstream
from tests.deploy.balancer import NGINX, balancer
from tests.judging import TOOLS
from tests.processes import gateway_process

pytestmark = pytest.mark.skipif(
    not NGINX and os.environ.get("CI") != "true", reason="nginx is not installed."
)

PATH, REQUEST = replies.request("openai-chat", TOOLS)
GOOD = Reply("Noting.", [Call("note", '{"text": "a"}')])
BAD = Reply(calls=[Call("note", '{"text": 1}')])
FRAMES = replies.frames("openai-chat", GOOD)
WHOLE = b"".join(FRAMES)
# Comments keep it open for a minute, which no test waits for.
ENDLESS = RawAnswer([*FRAMES[:-3], *[b":\n\n"] * 3000], pause=0.02)


@pytest.fixture
async def site():
    variables = {"CALLGATE_ALLOWED_HOSTS": "llm.internal", "CALLGATE_LIMITS__SHUTDOWN_GRACE_SECONDS": "60"}
    async with ScriptedUpstream(respond=lambda seen: GOOD) as upstream:
        with (
            gateway_process("--upstream", upstream.url, env=variables) as first,
            gateway_process("--upstream", upstream.url, env=variables) as second,
            balancer(first.port, second.port) as url,
        ):
            async with aiohttp.ClientSession(url, headers={"Host": "llm.internal"}) as session:
                yield SimpleNamespace(upstream=upstream, first=first, second=second, session=session)


async def ask(site, **headers):
    async with site.session.post(PATH, json=REQUEST, headers=headers) as response:
        return response.status, await response.read()


async def a_stream_on_each(site):
    site.upstream.queue.extend([ENDLESS, ENDLESS])
    return [await site.session.post(PATH, json=REQUEST) for _ in range(2)]


async def test_both_replicas_judge_alike_and_check_the_clients_host(site):
    assert [await ask(site) for _ in range(2)] == [(200, WHOLE)] * 2
    site.upstream.queue.extend([BAD, BAD])
    assert [(await ask(site))[0] for _ in range(2)] == [400] * 2
    for replica in (site.first, site.second):
        assert [each["reason"] for each in replica.decisions(2)] == [None, "schema_invalid"]
    assert (await ask(site, Host="rebound.example"))[0] == 403


async def test_a_killed_replica_releases_no_call_and_the_other_takes_over(site):
    doomed, surviving = await a_stream_on_each(site)
    site.first.process.kill()
    received = b""
    with pytest.raises(aiohttp.ClientPayloadError):
        async for data in doomed.content.iter_any():
            received += data
    assert b"tool_calls" not in received
    assert [await ask(site) for _ in range(4)] == [(200, WHOLE)] * 4
    assert not surviving.closed
    surviving.close()


async def test_a_draining_replica_hands_on_new_requests_and_ends_its_stream_cleanly(site):
    draining, other = await a_stream_on_each(site)
    site.first.process.terminate()
    while await readiness(site.first) == 200:
        await asyncio.sleep(0.01)
    assert [await ask(site) for _ in range(4)] == [(200, WHOLE)] * 4
    assert "shutting_down" in [line.get("code") for line in site.first.log()]
    site.first.process.terminate()  # a second signal ends the grace period
    body = await draining.read()
    assert b"stream_incomplete: the gateway is shutting down" in body
    assert b'"note"' not in body
    other.close()


async def test_a_stream_finishes_on_a_replica_that_was_told_to_stop(site):
    site.upstream.queue.append(RawAnswer(FRAMES, pause=0.05))
    async with site.session.post(PATH, json=REQUEST) as response:
        site.first.process.terminate()
        assert await response.read() == WHOLE
    assert await asyncio.to_thread(site.first.process.wait) == 0
    assert len(site.first.decisions()) == 1


async def readiness(replica):
    async with aiohttp.request("GET", f"{replica.url}/_callgate/ready") as response:
        return response.status
