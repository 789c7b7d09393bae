"""A request that meets a stale connection goes on a new one. One that the upstream has read does not."""

import asyncio
import http.client
import select
import socket
import socketserver
import ssl
import struct
import sys
import threading
import time
from contextlib import closing, suppress
from types import SimpleNamespace

import aiohttp
import pytest
import trustme
from multidict import CIMultiDict

from gateway.dialects import Target
from gateway.server.pool import Reuse
from gateway.server.routing import find_route
from gateway.server.transport import Outbound
from tests.processes import PATIENCE_SECONDS, gateway_process

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux says what was acknowledged")

ANSWER = b"HTTP/1.1 204 No Content\r\n\r\n"


def closes_without_reading(connection, read):
    select.select([connection], [], [], PATIENCE_SECONDS)


def reads_and_closes(connection, read):
    read()
    if isinstance(connection, ssl.SSLSocket):
        with suppress(OSError):
            connection.unwrap()


def works_and_resets(connection, read):
    read()
    time.sleep(1.2)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


@pytest.mark.parametrize(("scheme", "method"), [("http", "POST"), ("https", "POST"), ("http", "DELETE")])
@pytest.mark.parametrize(
    ("then", "status"), [(closes_without_reading, 204), (reads_and_closes, 502), (works_and_resets, 502)]
)
def test_the_upstream_reads_each_request_once(scheme, method, then, status, tmp_path):
    authority, context, requests = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    def serve(accepted, *_):
        def read():
            data = b""
            while not data.endswith(b"}") and (more := connection.recv(65536)):
                data += more
            requests.append(data.partition(b"\r\n\r\n")[2])

        with context.wrap_socket(accepted, server_side=True) if scheme == "https" else accepted as connection:
            read()
            connection.sendall(ANSWER)
            if len(requests) == 1:
                then(connection, read)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), serve) as upstream:
        threading.Thread(target=upstream.serve_forever, args=[0.01], daemon=True).start()
        url, trust = f"{scheme}://127.0.0.1:{upstream.server_address[1]}", str(tmp_path / "ca.pem")
        with (
            gateway_process("--upstream", url, env={"SSL_CERT_FILE": trust}) as gateway,
            closing(
                http.client.HTTPConnection("127.0.0.1", gateway.port, timeout=PATIENCE_SECONDS)
            ) as client,
        ):
            statuses = []
            for body in (b'{"n":1}', b'{"n":2}'):
                client.request(method, "/v1/embeddings", body)
                with client.getresponse() as response:
                    statuses.append(response.status)
        upstream.shutdown()
    assert (statuses, requests) == ([204, status], [b'{"n":1}', b'{"n":2}'])


async def test_a_request_that_crosses_the_upstreams_goodbye_is_not_lost(rig):
    loop, accepted = asyncio.get_running_loop(), []

    async def answer(listener):
        connection, _ = await loop.sock_accept(listener)
        accepted.append(connection)
        await loop.sock_recv(connection, 65536)
        connection.send(ANSWER)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        running = await rig(config=f'upstreams.raw.url = "http://127.0.0.1:{listener.getsockname()[1]}"')
        route = find_route(running.gateway.settings.upstreams, "POST", "/raw/x")
        outbound = Outbound(route, "POST", Target("/x", {}), "", CIMultiDict(), b"", b"")
        for _ in range(2):
            answering = asyncio.create_task(answer(listener))
            assert (await running.gateway.services.transport.send(outbound)).status == 204
            await answering
            accepted.pop().close()  # and the event loop gets no turn before the next request


def test_a_kernel_that_counts_no_acknowledgements_makes_no_connection_look_stale():
    with socket.socket() as uncounted, Reuse() as reuse:
        reuse.watch(SimpleNamespace(transport=SimpleNamespace(get_extra_info=lambda _: uncounted)))
        assert not reuse.was_stale(aiohttp.ServerDisconnectedError())
