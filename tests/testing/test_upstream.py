import itertools
import json
import urllib.request

import aiohttp
import pytest

from gateway.testing import replies
from gateway.testing.replies import Call, Reply
from gateway.testing.upstream import RawAnswer, ScriptedUpstream
from tests.processes import threaded_upstream

REPLY = Reply("Saving.", [Call("note", '{"text": "A"}')])


@pytest.fixture
async def session():
    async with aiohttp.ClientSession() as session:
        yield session


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("dialect", replies.DIALECTS)
async def test_a_reply_takes_the_form_that_the_request_asked_for(session, dialect, stream):
    path, request = replies.request(dialect, {"note": {"type": "object"}}, stream=stream)
    async with ScriptedUpstream(REPLY) as upstream:
        received = await (await session.post(upstream.url + path, json=request)).read()
    assert received == (b"".join(replies.frames(dialect, REPLY)) if stream else replies.body(dialect, REPLY))
    (seen,) = upstream.requests
    assert (seen.json, seen.hung_up) == (request, False)


async def test_gemini_streams_an_array_without_alt_sse(session):
    async with ScriptedUpstream(Reply("Hello")) as upstream:
        chunks = await (await session.post(f"{upstream.url}/models/m:streamGenerateContent")).json()
    assert [chunk["candidates"][0]["content"]["parts"][0]["text"] for chunk in chunks] == ["Hell", "o", ""]


async def test_the_queue_comes_before_the_responder(session):
    async with ScriptedUpstream(RawAnswer([b"queued"]), respond=lambda seen: RawAnswer([seen.body])) as up:
        bodies = [await (await session.post(up.url, data=b"echoed")).read() for _ in range(2)]
    assert bodies == [b"queued", b"echoed"]


async def test_a_request_past_the_end_of_the_script_is_told_so(session):
    async with ScriptedUpstream() as upstream:
        response = await session.get(upstream.url)
        assert response.status == 400
        assert "no answer left" in await response.text()


async def test_a_reset_breaks_the_body(session):
    async with ScriptedUpstream(RawAnswer([b"start"], reset=True)) as upstream:
        response = await session.get(upstream.url)
        with pytest.raises(aiohttp.ClientPayloadError):
            await response.read()
    assert not upstream.requests[0].hung_up


async def test_a_hang_up_is_noted_with_the_chunks_sent(session):
    async with ScriptedUpstream(RawAnswer(itertools.repeat(b"x"), pause=60)) as upstream:
        response = await session.get(upstream.url)
        await response.content.readexactly(1)
        response.close()
        (seen,) = upstream.requests
        await seen.ended.wait()
        assert (seen.hung_up, seen.chunks_sent) == (True, 1)


def test_a_blocking_client_is_served_from_a_thread():
    with threaded_upstream(RawAnswer([b"[1]"])) as upstream, urllib.request.urlopen(upstream.url) as response:
        assert json.load(response) == [1]
