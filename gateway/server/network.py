"""The real upstreams. Library exceptions end here: their texts can hold a URL, and so a key."""

import asyncio
import io
import os
import select
import ssl
import sys
import urllib.request
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakSet

import aiohttp
from aiohttp.connector import Connection
from aiohttp.http_exceptions import ContentEncodingError, HttpProcessingError
from yarl import URL

from gateway.server.transport import Outbound
from gateway.settings import Settings
from gateway.wire.faults import FaultError, Reason, malformed

_MAX_HEADER_BYTES = 64 * 1024


class _Pool(aiohttp.TCPConnector):
    """Passes over a pooled connection that the upstream has closed before the busy event loop has noticed.

    A request is never sent twice, so one that is written to such a connection would be lost.
    """

    def __init__(self) -> None:
        super().__init__(limit=0)
        self._used: WeakSet[object] = WeakSet()

    async def connect(self, *arguments: Any, **options: Any) -> Connection:
        while True:
            connection = await super().connect(*arguments, **options)
            if connection.protocol not in self._used:
                self._used.add(connection.protocol)
                return connection
            if connection.transport is not None and not _has_hung_up(connection.transport):
                return connection
            connection.close()


def _has_hung_up(transport: asyncio.Transport) -> bool:
    if sys.platform != "linux":
        return False
    poll = select.poll()
    poll.register(transport.get_extra_info("socket"), select.POLLRDHUP)
    return bool(poll.poll(0))


class Network:
    def __init__(self, settings: Settings) -> None:
        self._proxies = {name: _proxy_for(each.url) for name, each in settings.upstreams.items()}
        # `trust_env` stays off: it would send credentials from .netrc, and use a thread on every request.
        self._session = aiohttp.ClientSession(
            connector=_Pool(),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=settings.limits.connect_seconds),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            max_line_size=_MAX_HEADER_BYTES,
            max_field_size=_MAX_HEADER_BYTES,
        )

    async def send(self, outbound: Outbound) -> "NetworkAnswer":
        route = outbound.route
        try:
            response = await self._session.request(
                outbound.method,
                URL(f"{route.url}?{outbound.query}" if outbound.query else route.url, encoded=True),
                headers=outbound.headers,
                data=_payload(outbound.body),
                allow_redirects=False,
                proxy=self._proxies[route.upstream.name],
            )
        except (aiohttp.ClientError, OSError) as error:
            host = urlsplit(route.upstream.url).netloc
            raise FaultError(
                Reason.UPSTREAM_FAILED, f"the request to {host} failed: {_cause(error)}"
            ) from None
        return NetworkAnswer(response)

    async def close(self) -> None:
        await self._session.close()


class NetworkAnswer:
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self.status = response.status
        self.headers: Mapping[str, str] = response.headers
        self._response = response
        self._content = response.content

    async def read(self) -> bytes:
        try:
            # An HTTP chunk can decode to nothing, which is not the end.
            while not (data := await self._content.readany()) and not self._content.at_eof():
                pass
        except (aiohttp.ClientError, HttpProcessingError, OSError) as error:
            if isinstance(error.__cause__ or error, ContentEncodingError):
                raise malformed("the body is not compressed as its headers say") from None
            raise FaultError(Reason.STREAM_INCOMPLETE, "the upstream connection broke") from None
        return data

    def at_end(self) -> bool:
        return self._content.at_eof() and self._content.exception() is None

    def close(self) -> None:
        self._response.close()  # a connection whose body has ended is back in the pool by now


def _payload(body: bytes) -> aiohttp.BytesIOPayload | bytes | None:
    """aiohttp writes bytes in one go, and a file in pieces."""
    return aiohttp.BytesIOPayload(io.BytesIO(body), disposition=None) if len(body) > 2**20 else body or None


def _proxy_for(url: str) -> str | None:
    parts = urlsplit(url)
    proxy = urllib.request.getproxies().get(parts.scheme)
    if proxy is None or urllib.request.proxy_bypass(parts.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _cause(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        reason = getattr(error.certificate_error, "verify_message", "")
        return f"its TLS certificate was not accepted ({reason})"
    if isinstance(error, ssl.SSLError):
        return "the TLS handshake failed"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {error.status}"
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return "the proxy could not be reached"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "its name could not be resolved"
    if isinstance(error, TimeoutError):
        return "connecting timed out"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    if isinstance(error, aiohttp.ClientResponseError):
        return "its answer is not HTTP"
    return "it closed the connection without answering"
