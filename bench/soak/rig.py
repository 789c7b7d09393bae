"""What the runs share: an upstream that answers by ticket, a client, and readings of a gateway's process."""

import asyncio
import itertools
import re
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import aiohttp
import orjson
from aiohttp import web
from prometheus_client.parser import text_string_to_metric_families

from bench import BenchError
from bench.proxies import Proxy, running
from bench.upstream import TICKET
from gateway.testing import replies
from gateway.testing.replies import Call, Reply
from gateway.testing.upstream import RawAnswer, ScriptedUpstream, SeenRequest

T = TypeVar("T")

CHAT = "openai-chat"
MB = 1_000_000
MIB = 1 << 20
EXCHANGE_PATIENCE_SECONDS = 300

_REFUSAL = re.compile(rb"callgate: (\w+): ")
_tickets = itertools.count()


@dataclass
class Trip:
    """One request, what the upstream is to answer, and what came of it."""

    path: str
    request: Any  # bytes, or an asynchronous iterable of them
    answer: RawAnswer = field(default_factory=RawAnswer)
    headers: Mapping[str, str] = field(default_factory=dict)
    close_idle_after: float | None = None  # Seconds, after which the upstream drops an idle connection.
    gate: asyncio.Barrier | None = None  # The upstream waits here before it answers.
    seen: SeenRequest | None = None
    status: int | None = None
    response_headers: Mapping[str, str] = field(default_factory=dict)
    body: bytearray = field(default_factory=bytearray)
    whole: bool = False  # The response ended as HTTP says it should.

    @property
    def reason(self) -> str | None:
        found = _REFUSAL.search(self.body[-4000:])
        return found[1].decode() if found else None

    @property
    def is_untouched(self) -> bool:
        return self.whole and self.status == 200 and self.body == b"".join(self.answer.chunks)


def call_trip(arguments: str, schema: Any = True, *, dialect: str = CHAT, piece: int | None = 4) -> Trip:
    """One call of a tool with this schema. With no `piece`, the reply is a plain body."""
    path, request = replies.request(dialect, {"tool": schema}, stream=piece is not None)
    reply = Reply(calls=[Call("tool", arguments)])
    chunks = replies.frames(dialect, reply, piece) if piece else [replies.body(dialect, reply)]
    return Trip(path, orjson.dumps(request), RawAnswer(chunks))


class Model(ScriptedUpstream):
    def __init__(self) -> None:
        super().__init__(respond=self._answer)
        self.trips: dict[str, Trip] = {}
        self.closed_idle = 0
        self._closing: dict[object, asyncio.TimerHandle] = {}

    def _answer(self, seen: SeenRequest) -> RawAnswer:
        self.requests.clear()
        if trip := self.trips.get(seen.headers[TICKET]):
            trip.seen = seen
        return trip.answer if trip else RawAnswer()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        transport, trip = request.transport, self.trips.get(request.headers[TICKET])
        if timer := self._closing.pop(transport, None):
            timer.cancel()
        if trip and type(trip.request) is not bytes:
            async for _ in request.content.iter_any():  # reading it in one go would hold up the clients here
                await asyncio.sleep(0)
        if trip and trip.gate:
            await trip.gate.wait()
        response = await super()._handle(request)
        if trip and trip.close_idle_after is not None:
            loop = asyncio.get_running_loop()
            self._closing[transport] = loop.call_later(trip.close_idle_after, self._close, transport)
        return response

    def _close(self, transport: Any) -> None:
        del self._closing[transport]
        # As aiohttp's own keep-alive timer has it: a connection whose request has been read is not idle.
        waiter = None if transport.is_closing() else transport.get_protocol()._waiter
        if waiter is not None and not waiter.done():
            self.closed_idle += 1
            transport.close()


@dataclass(frozen=True)
class Rig:
    model: Model
    session: aiohttp.ClientSession
    scale: float  # The share of the full size to run.
    case: str  # Only the cases with this in their name are run.

    def chosen(self, cases: Mapping[str, T]) -> dict[str, T]:
        if found := {name: each for name, each in cases.items() if self.case in name}:
            return found
        raise BenchError(f"No case of this section has {self.case!r} in its name.")

    @contextmanager
    def gateway(self, settings: str = "") -> Iterator[Proxy]:
        with running("callgate", self.model.url, settings) as proxy:
            yield proxy

    @asynccontextmanager
    async def opened(self, url: str, trip: Trip) -> AsyncIterator[aiohttp.ClientResponse]:
        ticket = str(next(_tickets))
        self.model.trips[ticket] = trip
        headers = {TICKET: ticket, **trip.headers}
        try:
            async with self.session.post(url + trip.path, data=trip.request, headers=headers) as response:
                trip.status, trip.response_headers = response.status, response.headers
                yield response
        finally:
            del self.model.trips[ticket]

    async def send(self, url: str, trip: Trip, *, leave_early: bool = False) -> Trip:
        try:
            async with self.opened(url, trip) as response:
                async for data in response.content.iter_any():
                    trip.body += data
                    if leave_early:
                        response.close()
                        return trip
                trip.whole = True
        except (aiohttp.ClientError, TimeoutError):
            pass  # `whole` says so
        return trip

    async def warm_up(self, gateway: Proxy) -> None:
        for dialect in replies.DIALECTS:
            await self.send(url_of(gateway), call_trip('{"a": 1}', {"type": "object"}, dialect=dialect))

    async def gauge(self, gateway: Proxy, name: str) -> int:
        async with aiohttp.request("GET", f"{url_of(gateway)}/_callgate/metrics") as response:
            families = text_string_to_metric_families(await response.text())
        return next(int(each.samples[0].value) for each in families if each.name == f"callgate_{name}")


@asynccontextmanager
async def rigged(scale: float, case: str) -> AsyncIterator[Rig]:
    timeout = aiohttp.ClientTimeout(total=EXCHANGE_PATIENCE_SECONDS)
    async with (
        Model() as model,
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), timeout=timeout) as session,
    ):
        yield Rig(model, session, scale, case)


def url_of(gateway: Proxy) -> str:
    return f"http://127.0.0.1:{gateway.port}"


def peak_megabytes(gateway: Proxy) -> float:
    """The most that has ever been resident, as the kernel counts it."""
    status = Path(f"/proc/{gateway.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / MB


def slices(data: bytes, size: int = 256 * 1024) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]


async def uploaded(chunks: Any) -> AsyncIterator[bytes]:
    """A request body of unstated length, sent without holding up the event loop."""
    for chunk in chunks:
        yield chunk
        await asyncio.sleep(0)
