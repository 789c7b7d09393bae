"""A model server that costs almost nothing: it writes prepared bytes, and notes when.

It shares the load generator's event loop and clock, which leaves the other core to the proxy.
"""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass, field
from functools import partial

from bench.exchange import Exchange

TICKET = "x-bench-ticket"
_TICKET = re.compile(rb"\n%b: *(\d+)" % TICKET.encode(), re.IGNORECASE)
_LENGTH = re.compile(rb"\ncontent-length: *(\d+)", re.IGNORECASE)
_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: %b\r\nTransfer-Encoding: chunked\r\n\r\n"


@dataclass
class Trip:
    """One request's journey. The client files it under a ticket, which the request carries in a header."""

    exchange: Exchange
    interval: float
    forwarded: bytes = b""
    writes: list[float] = field(default_factory=list)
    reads: list[tuple[float, int]] = field(default_factory=list)  # When, and how many bytes.


@dataclass(frozen=True)
class Upstream:
    url: str
    trips: dict[int, Trip]


@asynccontextmanager
async def serving() -> AsyncIterator[Upstream]:
    trips: dict[int, Trip] = {}
    server = await asyncio.start_server(partial(_serve, trips), "127.0.0.1", 0, limit=1 << 24, backlog=512)
    with closing(server):
        yield Upstream(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", trips)


async def _serve(trips: dict[int, Trip], reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
        # LiteLLM sends requests of its own, which have no ticket and get no answer.
        while ticket := _TICKET.search(head := await reader.readuntil(b"\r\n\r\n")):
            trip = trips.pop(int(ticket[1]))
            trip.forwarded = await reader.readexactly(int(_LENGTH.findall(head)[0]))
            await _answer(trip, writer)


async def _answer(trip: Trip, writer: asyncio.StreamWriter) -> None:
    head = _HEAD % trip.exchange.content_type.encode()
    if not trip.interval:
        writer.writelines((head, trip.exchange.wire))
        return
    writer.write(head)
    due = time.perf_counter()
    for chunk in trip.exchange.chunks:
        due += trip.interval
        await asyncio.sleep(due - time.perf_counter())
        trip.writes.append(time.perf_counter())
        writer.write(chunk)
