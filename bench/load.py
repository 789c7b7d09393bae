"""Sends a workload through one proxy, checks what arrives, and takes one sample of the cost."""

import asyncio
import gc
import itertools
import time
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field

import aiohttp
import orjson

from bench import BenchError
from bench.exchange import SERIAL, Exchange, Workload
from bench.proxies import Proxy
from bench.upstream import TICKET, Trip, Upstream

MAX_REQUESTS = 20_000
# Paced clients start this far apart, which spreads their frames evenly over a 20 ms interval.
STAGGER_SECONDS = 0.0102
# A proxy may log or record after its client has the last byte.
SETTLE_SECONDS = 0.02

_tickets = itertools.count()


@dataclass(frozen=True)
class Sample:
    cpu_ms: float  # Per request.
    delays_ms: list[float]  # From the upstream's write to the client's read, for each timed frame.


@dataclass
class _Load:
    upstream: Upstream
    proxy: Proxy
    workload: Workload
    requests: int = 0
    timed: list[Trip] = field(default_factory=list)
    rewritten: list[tuple[Exchange, bytes]] = field(default_factory=list)

    async def run(self, seconds: float) -> None:
        queue = _queue(self.workload, seconds)
        async with aiohttp.ClientSession(
            f"http://127.0.0.1:{self.proxy.port}",
            connector=aiohttp.TCPConnector(limit=0),
            headers={"content-type": "application/json"} | self.proxy.launch.headers,
            skip_auto_headers=["accept-encoding"],
            read_bufsize=1 << 22,
        ) as session:
            await asyncio.gather(*(self._client(session, queue, n) for n in range(self.workload.clients)))

    async def _client(self, session: aiohttp.ClientSession, queue: Iterator[Exchange], position: int) -> None:
        if self.workload.interval:
            await asyncio.sleep(position * STAGGER_SECONDS)
        for exchange in queue:
            await self._send(session, exchange)

    async def _send(self, session: aiohttp.ClientSession, exchange: Exchange) -> None:
        ticket, request, parts = next(_tickets), exchange.request, []
        if self.workload.numbered:
            request = request.replace(SERIAL.encode(), b"%08d" % ticket)
        trip = self.upstream.trips[ticket] = Trip(exchange, self.workload.interval)
        async with session.post(exchange.path, data=request, headers={TICKET: str(ticket)}) as response:
            async for part in response.content.iter_any():
                trip.reads.append((time.perf_counter(), len(part)))
                parts.append(part)
        self.requests += 1
        self._check(trip, request, response.status, b"".join(parts))

    def _check(self, trip: Trip, request: bytes, status: int, body: bytes) -> None:
        name, rewrites = self.proxy.name, self.proxy.launch.rewrites
        if status != 200 or not (rewrites or body == trip.exchange.body):
            raise BenchError(f"{name} changed a reply to {trip.exchange.path}: {status}, ...{body[-400:]!r}")
        if not (rewrites or trip.forwarded == request):
            raise BenchError(f"{name} changed a request to {trip.exchange.path}.")
        if body != trip.exchange.body:
            self.rewritten.append((trip.exchange, body))
        elif self.workload.timed_frames:
            self.timed.append(trip)


async def sample(upstream: Upstream, proxy: Proxy, workload: Workload, seconds: float) -> Sample:
    load = _Load(upstream, proxy, workload)
    before = proxy.cpu_seconds()
    gc.disable()  # A collection here would count as the proxy's delay.
    try:
        await load.run(seconds)
    except aiohttp.ClientError as error:
        raise BenchError(f"A request through {proxy.name} failed: {error!r}.") from error
    finally:
        gc.enable()
    await asyncio.sleep(SETTLE_SECONDS)
    cpu_ms = (proxy.cpu_seconds() - before) * 1000 / load.requests
    if any(chat_content(body) != chat_content(exchange.body) for exchange, body in load.rewritten):
        raise BenchError(f"{proxy.name} changed the text or the calls of a reply.")
    return Sample(cpu_ms, [delay for trip in load.timed for delay in delays_ms(trip, workload.timed_frames)])


def delays_ms(trip: Trip, frames: range) -> list[float]:
    """For each of `frames`, the time from its write to the read that completed it."""
    frame_ends = list(itertools.accumulate(map(len, trip.exchange.frames)))
    read_ends = list(itertools.accumulate(size for _, size in trip.reads))
    return [(trip.reads[bisect_left(read_ends, frame_ends[n])][0] - trip.writes[n]) * 1000 for n in frames]


def chat_content(body: bytes) -> dict[object, str]:
    """The text, calls and finish reason that a client assembles from a Chat Completions stream."""
    content: dict[object, str] = {}
    chunks = (orjson.loads(line[6:]) for line in body.splitlines() if line.startswith(b"data: {"))
    for choice in (choice for chunk in chunks for choice in chunk.get("choices", ())):
        pieces: dict[object, str | None] = {"text": choice["delta"].get("content")}
        pieces["finish"] = choice.get("finish_reason")
        for call in choice["delta"].get("tool_calls") or ():
            pieces[call["index"], "id"] = call.get("id")
            pieces |= {(call["index"], key): text for key, text in call["function"].items()}
        content |= {key: content.get(key, "") + text for key, text in pieces.items() if text}
    return content


def _queue(workload: Workload, seconds: float) -> Iterator[Exchange]:
    """Whole passes over the exchanges, at least one for each client, until the time is up."""
    deadline, sent = time.perf_counter() + (0 if workload.interval else seconds), 0
    while sent < workload.clients or (time.perf_counter() < deadline and sent < MAX_REQUESTS):
        yield from workload.exchanges
        sent += len(workload.exchanges)
