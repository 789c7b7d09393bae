"""The real upstreams. Library exceptions end here: their texts can hold a URL, and so a key."""

import io
import os
import ssl
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from urllib.parse import urlsplit

import aiohttp
from aiohttp.http_exceptions import ContentEncodingError, HttpProcessingError
from yarl import URL

from gateway.server.pool import Pool, Reuse
from gateway.server.transport import Outbound
from gateway.settings import Settings
from gateway.wire.faults import FaultError, Reason, malformed

_MAX_HEADER_BYTES = 64 * 1024


class Network:
    def __init__(self, settings: Settings) -> None:
        self._proxies = {name: _proxy_for(each.url) for name, each in settings.upstreams.items()}
        # `trust_env` stays off: it would send credentials from .netrc, and use a thread on every request.
        session = partial(
            aiohttp.ClientSession,
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=settings.limits.connect_seconds),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            max_line_size=_MAX_HEADER_BYTES,
            max_field_size=_MAX_HEADER_BYTES,
        )
        self._pooled = session(connector=Pool())
        self._unpooled = session(connector=aiohttp.TCPConnector(limit=0, force_close=True))
        # Otherwise aiohttp sends a GET, PUT or DELETE again though the upstream has read it.
        self._pooled._retry_connection = self._unpooled._retry_connection = False

    async def send(self, outbound: Outbound) -> "NetworkAnswer":
        try:
            with Reuse() as reuse:
                try:
                    return await self._ask(self._pooled, outbound)
                except aiohttp.ClientConnectionError as error:
                    if not reuse.was_stale(error):
                        raise
            return await self._ask(self._unpooled, outbound)
        except (aiohttp.ClientError, OSError) as error:
            host = urlsplit(outbound.route.upstream.url).netloc
            raise FaultError(
                Reason.UPSTREAM_FAILED, f"the request to {host} failed: {_cause(error)}"
            ) from None

    async def close(self) -> None:
        await self._pooled.close()
        await self._unpooled.close()

    async def _ask(self, session: aiohttp.ClientSession, outbound: Outbound) -> "NetworkAnswer":
        route = outbound.route
        response = await session.request(
            outbound.method,
            URL(f"{route.url}?{outbound.query}" if outbound.query else route.url, encoded=True),
            headers=outbound.headers,
            data=_payload(outbound.body),
            allow_redirects=False,
            proxy=self._proxies[route.upstream.name],
        )
        return NetworkAnswer(response)


class NetworkAnswer:
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self.status = response.status
        self.headers: Mapping[str, str] = response.headers
        self._response = response
        self._content = response.content
        # aiohttp restarts its parser for each HTTP chunk that it hands over, unless this many more wait.
        # Each read takes them all, so once is enough. Should the name go, only speed is lost.
        with suppress(AttributeError):
            self._content._low_water_chunks = 2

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
        if not self._response.closed:  # a connection whose body has ended is back in the pool by now
            self._response.close()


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
