"""Routing, headers, compression, and upstreams that misbehave."""

import asyncio
import gzip
import json
import ssl
import zlib

import aiohttp
import brotli
import pytest
import trustme
from aiohttp import web

from gateway.server.routing import find_route
from gateway.settings import load_settings
from gateway.testing.replies import Reply, body, frames, request
from gateway.testing.upstream import RawAnswer
from gateway.wire.compression import zstd
from tests.judging import TOOLS, split
from tests.processes import free_port, gateway_process
from tests.server.rigs import GOOD, INVALID, raw_request

COMPRESSORS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstd.compress}
PATH, REQUEST = request("openai-chat", TOOLS)
OK = RawAnswer([b"{}"], headers={"Content-Type": "application/json"})


@pytest.mark.parametrize(
    ("path", "url", "dialect"),
    [
        ("/openai/v1/chat/completions", "https://api.openai.com/v1/chat/completions", "openai-chat"),
        ("/openai/responses/", "https://api.openai.com/v1/responses/", "openai-responses"),
        ("/openai/v1/Chat%2Fcompletions", "https://api.openai.com/v1/Chat%2Fcompletions", "openai-chat"),
        ("/openai/v1/threads/t/messages", "https://api.openai.com/v1/threads/t/messages", None),
        ("/openai/v1beta/models", "https://api.openai.com/v1/v1beta/models", None),
        ("/anthropic/v1/messages", "https://api.anthropic.com/v1/messages", "anthropic"),
        ("/anthropic/v1/messages/count_tokens", "https://api.anthropic.com/v1/messages/count_tokens", None),
        ("/anthropic//other.example/x", "https://api.anthropic.com//other.example/x", None),
        (
            "/gemini/v1/models/m%3AgenerateContent",
            "https://generativelanguage.googleapis.com/v1/models/m%3AgenerateContent",
            "gemini",
        ),
    ],
)
def test_well_known_routes_are_worked_out_without_being_used(path, url, dialect):
    route = find_route(load_settings(environment={}).upstreams, "POST", path)
    assert (route.url, route.dialect and route.dialect.name) == (url, dialect)


async def test_named_upstreams_have_their_own_base_query_and_policy(rig):
    config = """
        [upstreams.lax]
        url = "{upstream}/api/v1/"
        query = { version = "a b" }
        guard.warn = ["schema_invalid"]
        [upstreams.strict]
        url = "{upstream}"
    """
    running = await rig(Reply(calls=[INVALID]), Reply(calls=[INVALID]), config=config, root=False)
    statuses = [
        (await running.http.post(f"/{name}{PATH}?x=%2F", json=REQUEST)).status
        for name in ("lax", "strict", "other")
    ]
    assert statuses == [200, 400, 404]
    seen = running.upstream.requests[0]
    assert (seen.path, dict(seen.query)) == ("/api/v1/chat/completions", {"x": "/", "version": "a b"})
    assert running.decisions[0].warnings[0].startswith("schema_invalid: ")
    assert running.decisions[1].as_json()["relax_with"] == 'warn = ["schema_invalid"]'


@pytest.mark.parametrize(
    "path", ["/../x", "/a/%2e%2E/x", "/a/..%2fx", "/a/%252e%252e/x", "/..\\x", "/..;/x", "/a/.."]
)
async def test_no_path_leaves_the_upstreams_base(rig, path):
    running = await rig(base="/base")
    assert (await raw_request(running, f"GET {path} HTTP/1.1")).startswith(b"HTTP/1.1 400")
    assert not running.upstream.requests


async def test_a_url_as_the_target_does_not_choose_the_upstream(rig):
    running, other = await rig(OK), await rig(OK)
    await raw_request(running, f"GET {other.upstream.url}/models HTTP/1.1")
    assert not other.upstream.requests


async def test_bytes_and_end_to_end_headers_go_up_unchanged(rig):
    running = await rig(RawAnswer([b"{}"], headers={"Set-Cookie": "a=b"}), OK)
    head = (
        f"POST {PATH} HTTP/1.1\r\nAuthorization: Bearer k\r\nX-Twice: 1\r\nX-Twice: 2\r\n"
        "Connection: x-hop\r\n"
        "X-Hop: 1\r\nProxy-Authorization: p\r\nAccept-Encoding: compress, br;q=0.5, *\r\n"
        "Content-Length: 9"
    )
    for _ in range(2):
        await raw_request(running, head, b' {"a": 1}')
    seen = running.upstream.requests[1]
    assert seen.body == b' {"a": 1}'
    assert sorted(seen.headers.items()) == [
        ("Accept-Encoding", "br;q=0.5"),
        ("Authorization", "Bearer k"),
        ("Content-Length", "9"),
        ("Host", running.upstream.url.removeprefix("http://")),
        ("X-Twice", "1"),
        ("X-Twice", "2"),
    ]


async def test_an_error_status_comes_back_unchanged(rig):
    running = await rig(
        RawAnswer([b"slow ", b"down"], status=429, headers={"retry-after": "7", "x-request-id": "r"})
    )
    response, received = await running.ask()
    assert (response.status, received, response.headers["retry-after"]) == (429, b"slow down", "7")
    assert (running.decisions[0].verdict, running.decisions[0].status) == ("relayed", 429)


@pytest.mark.parametrize("status", [301, 307])
async def test_a_redirect_is_neither_followed_nor_passed_on(rig, status):
    running = await rig(RawAnswer(status=status, headers={"Location": "/elsewhere?key=SECRET"}))
    response, received = await running.ask()
    assert (response.status, "Location" in response.headers, len(running.upstream.requests)) == (
        502,
        False,
        1,
    )
    assert f"redirected ({status}) to '/elsewhere'".encode() in received


@pytest.mark.parametrize("encoding", COMPRESSORS)
async def test_compressed_requests_and_responses(rig, encoding):
    compress, headers = COMPRESSORS[encoding], {"Content-Encoding": encoding}
    healthy, bad = (b"".join(frames("openai-chat", Reply(calls=[call]))) for call in (GOOD, INVALID))
    answers = [split(compress(healthy), 7), [compress(bad)], [b"garbage" * 9], [compress(healthy)[:-60]]]
    running = await rig(*(RawAnswer(chunks, headers=headers) for chunks in answers))
    sent = compress(json.dumps(REQUEST).encode())
    async with running.http.post(PATH, data=sent, headers=headers, auto_decompress=False) as response:
        assert (await response.read(), response.headers.get("Content-Encoding")) == (healthy, None)
    assert running.upstream.requests[0].headers["Content-Length"] == str(len(sent))
    for _ in range(3):
        await running.http.post(PATH, data=sent, headers=headers)
    assert [each.reason for each in running.decisions[1:3]] == ["schema_invalid", "malformed_stream"]
    assert running.decisions[3].verdict == "refused"


async def test_a_response_that_cannot_be_decoded_is_not_passed(rig):
    running = await rig(
        RawAnswer(frames("openai-chat", Reply("Hi")), headers={"Content-Encoding": "compress"})
    )
    response, _ = await running.ask()
    assert response.headers["x-callgate-reason"] == "malformed_stream"


@pytest.mark.parametrize(
    ("sent", "headers", "status", "cause"),
    [
        (b'{"model": }', {}, 400, "not JSON: Expecting value: line 1 column 11"),
        (b"[]", {}, 400, "not JSON: it is not an object"),
        (b'{"a":"\xff"}', {}, 400, "not JSON: it is not UTF-8"),
        (b"[" * 5000, {}, 400, "not JSON: it is nested too deeply"),
        (b"{}", {"Content-Encoding": "gzip"}, 400, "not valid gzip"),
        (b"{}", {"Content-Encoding": "lzma"}, 415, "must be one of gzip, deflate, br, zstd"),
    ],
)
async def test_an_unreadable_request_gets_its_cause(rig, sent, headers, status, cause):
    running = await rig()
    async with running.http.post(PATH, data=sent, headers=headers) as response:
        assert response.status == status
        assert cause in (await response.json())["error"]["message"]
    assert not running.upstream.requests


async def test_a_request_with_a_lone_surrogate_is_healthy(rig):
    running = await rig(RawAnswer(frames("openai-chat", Reply(calls=[GOOD]))))
    response = await running.http.post(PATH, json={**REQUEST, "model": "\ud83d", "user": "\ud83d"})
    assert response.status == 200


async def test_other_endpoints_are_relayed_unless_they_are_offered_tools(rig):
    running = await rig(respond=lambda seen: OK)
    for path, sent, status in [
        ("/v1/embeddings", {"input": "tools"}, 200),
        ("/v1/messages/count_tokens", REQUEST, 200),
        ("/v1beta/cachedContents", REQUEST, 200),
        ("/api/chat", REQUEST, 400),
        ("/model/m/converse", {"toolConfig": {"tools": [{}]}}, 400),
    ]:
        async with running.http.post(path, json=sent) as response:
            assert response.status == status
    assert len(running.upstream.requests) == 3
    assert (running.decisions[-1].reason, running.decisions[-1].status) == ("unsupported_endpoint", 400)


async def test_a_relayed_body_that_breaks_does_not_look_whole(rig):
    running = await rig(RawAnswer([b"half"], reset=True))
    with pytest.raises(aiohttp.ClientPayloadError):
        await (await running.http.get("/v1/files/f/content")).read()


async def test_head_and_empty_answers_are_relayed(rig):
    running = await rig(RawAnswer(headers={"Content-Length": "5"}), RawAnswer(status=204), OK)
    assert (await running.http.head("/api/hello")).headers["Content-Length"] == "5"
    assert (await running.http.delete("/v1/files/f")).status == 204
    assert await (await running.http.get("/v1/models")).read() == b"{}"


async def test_websockets_get_426(rig):
    running = await rig()
    with pytest.raises(aiohttp.WSServerHandshakeError, match="426"):
        await running.http.ws_connect("/v1/responses")


async def test_an_unreachable_upstream_is_one_sentence(rig):
    port = free_port()
    running = await rig(config=f'upstreams.gone.url = "http://127.0.0.1:{port}"')
    async with running.http.post(f"/gone{PATH}", json=REQUEST) as response:
        assert response.status == 502
        message = (await response.json())["error"]["message"]
    assert message == f"callgate: upstream_failed: the request to 127.0.0.1:{port} failed: connection refused"


async def test_tls_is_verified_connections_are_pooled_and_the_proxy_is_honoured(aiohttp_server, tmp_path):
    peers, tunnels = [], []

    async def answer(incoming):
        peers.append(incoming.transport.get_extra_info("peername"))
        return web.Response(body=body("openai-chat", Reply("Hi")))

    async def pipe(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def tunnel(reader, writer):
        tunnels.append((await reader.readuntil(b"\r\n\r\n")).split()[:2])
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", server.port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    async def statuses(**env):
        with gateway_process("--upstream", f"https://127.0.0.1:{server.port}", env=env) as gateway:
            async with aiohttp.ClientSession(gateway.url) as http:
                return [(await http.post(PATH, json={})).status for _ in range(2)]

    authority, context, app = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), web.Application()
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    app.router.add_post(PATH, answer)
    server = await aiohttp_server(app, ssl=context)
    async with await asyncio.start_server(tunnel, "127.0.0.1", 0) as proxy:
        trusting = {
            "SSL_CERT_FILE": str(tmp_path / "ca.pem"),
            "HTTPS_PROXY": f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}",
        }
        assert await statuses() == [502, 502]
        assert await statuses(**trusting, NO_PROXY="127.0.0.1") == [200, 200]
        assert (len(set(peers)), tunnels) == (1, [])
        assert await statuses(**trusting) == [200, 200]
        assert tunnels == [[b"CONNECT", f"127.0.0.1:{server.port}".encode()]]
