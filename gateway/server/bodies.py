"""Reading a request's body, and decompressing a copy of it, within the limit."""

import asyncio
import gzip
import io
import zlib
from collections.abc import Callable

import brotli
from aiohttp import web

from gateway.server.budget import Lease
from gateway.server.errors import RejectedError
from gateway.settings import Limits
from gateway.wire.compression import zstd
from gateway.wire.faults import Reason

# Each returns at most about as many bytes as it is asked for, however far the data would expand.
ENCODINGS: dict[str, Callable[[bytes, int], bytes]] = {
    "gzip": lambda data, most: gzip.GzipFile(fileobj=io.BytesIO(data)).read(most),
    "deflate": lambda data, most: zlib.decompressobj().decompress(data, most),
    "br": lambda data, most: brotli.Decompressor().process(data, output_buffer_limit=most),
    "zstd": lambda data, most: zstd.ZstdFile(io.BytesIO(data)).read(most),
}


async def read_body(request: web.BaseRequest, limits: Limits, lease: Lease) -> bytes:
    _check_size(request.content_length or 0, limits)
    if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    content = request.content
    pieces, size = [], 0
    while not content.at_eof():
        pieces.append(content.read_nowait() or await _next_piece(request, limits))
        size += len(pieces[-1])
        _check_size(size, limits)
        lease.resize(size)
    return b"".join(pieces)


def decompressed(body: bytes, encoding: str, limits: Limits) -> bytes:
    if encoding not in ENCODINGS:
        raise RejectedError(415, "invalid_request", f"Content-Encoding must be one of {', '.join(ENCODINGS)}")
    try:
        plain = ENCODINGS[encoding](body, limits.max_request_bytes + 1)
    except (OSError, EOFError, zlib.error, brotli.error, zstd.ZstdError):
        raise RejectedError(400, "invalid_request", f"the request body is not valid {encoding}") from None
    _check_size(len(plain), limits)
    return plain


async def _next_piece(request: web.BaseRequest, limits: Limits) -> bytes:
    try:
        async with asyncio.timeout(limits.client_stall_seconds):
            return await request.content.readany()
    except TimeoutError:
        sentence = (
            f"the request body stalled for {limits.client_stall_seconds:g} s (limits.client_stall_seconds)"
        )
        raise RejectedError(408, "invalid_request", sentence) from None
    except web.RequestPayloadError:
        raise RejectedError(
            400, "invalid_request", "the request body is not framed as its headers say"
        ) from None


def _check_size(size: int, limits: Limits) -> None:
    if size > limits.max_request_bytes:
        sentence = f"the request is over {limits.max_request_bytes} bytes (limits.max_request_bytes)"
        raise RejectedError(413, Reason.LIMIT_EXCEEDED, sentence)
