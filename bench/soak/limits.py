"""Input past each limit, sent to a gateway whose memory is capped."""

import asyncio
import gzip
import itertools
import resource
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, replace

import brotli

from bench.proxies import Proxy
from bench.report import Result, Target
from bench.soak.held import sized
from bench.soak.mixed import full_disk
from bench.soak.rig import CHAT, MB, MIB, Rig, Trip, call_trip, peak_megabytes, uploaded, url_of
from gateway.testing import replies
from gateway.testing.replies import Call, Reply
from gateway.testing.upstream import RawAnswer

CAP_MIB = 512
FLOOD_MIB = 2 * CAP_MIB
WAITS = "limits.upstream_silence_seconds = 1\nlimits.client_stall_seconds = 1\n"
BUDGET = f"limits.max_total_held_bytes = {64 * MIB}\n"
BLOCK = b"a" * MIB


async def _send(rig: Rig, gateway: Proxy, trip: Trip) -> str:
    await rig.send(url_of(gateway), trip)
    retry = " with retry-after" if "retry-after" in trip.response_headers else ""
    return f"{trip.status} {trip.reason}{retry}"


async def _send_many(rig: Rig, gateway: Proxy, trip: Trip) -> str:
    """More than the budget holds. Those that it has room for go on to their own limit."""
    answers = await asyncio.gather(*(_send(rig, gateway, replace(trip, body=bytearray())) for _ in range(32)))
    return ", ".join(sorted({each for each in answers if not each.startswith(REFUSED)}))


async def _stop_reading(rig: Rig, gateway: Proxy, trip: Trip) -> str:
    async with rig.opened(url_of(gateway), trip):
        for _ in range(200):
            if not await rig.gauge(gateway, "streams"):
                return "disconnected"
            await asyncio.sleep(0.05)
    return "still connected"


async def _send_to_full_disk(rig: Rig, gateway: Proxy, trip: Trip) -> str:
    with full_disk(gateway):
        return await _send(rig, gateway, trip)


@dataclass(frozen=True)
class Case:
    expected: str
    trip: Callable[[], Trip]
    settings: str = ""
    act: Callable[[Rig, Proxy, Trip], Awaitable[str]] = _send


def _request(body: object, **headers: str) -> Trip:
    return replace(call_trip("{}"), request=body, headers=headers)


def _answer(chunks: object, pause: float = 0) -> Trip:
    return replace(call_trip("{}"), answer=RawAnswer(chunks, pause=pause))


def _brotli_bomb() -> bytes:
    compressor = brotli.Compressor(quality=1)
    return b"".join(compressor.process(BLOCK * 16) for _ in range(FLOOD_MIB // 16)) + compressor.finish()


def _endless_call(piece: int) -> Trip:
    frames = list(call_trip('{"a": "' + "a" * 4 * piece, piece=piece).answer.chunks)
    block = frames[4] * (65_536 // piece // 16 or 1)
    return _answer([*frames[:4], *[block] * (FLOOD_MIB * MIB // len(block))])


async def _half_a_request() -> AsyncIterator[bytes]:
    yield b"{"
    await asyncio.sleep(10)


TOO_LARGE, REFUSED = "413 limit_exceeded", "400 limit_exceeded"
CASES = {
    "request of 1 GiB, declared": Case(
        TOO_LARGE, lambda: _request(uploaded([BLOCK] * FLOOD_MIB), **{"Content-Length": str(FLOOD_MIB * MIB)})
    ),
    "request of 1 GiB, chunked": Case(TOO_LARGE, lambda: _request(uploaded([BLOCK] * FLOOD_MIB))),
    "request of 1 GiB in gzip": Case(
        TOO_LARGE, lambda: _request(gzip.compress(BLOCK) * FLOOD_MIB, **{"Content-Encoding": "gzip"})
    ),
    "request of 1 GiB in Brotli": Case(
        TOO_LARGE, lambda: _request(_brotli_bomb(), **{"Content-Encoding": "br"})
    ),
    "frame of 1 GiB": Case(REFUSED, lambda: _answer([b"data: ", *[BLOCK] * FLOOD_MIB])),
    "plain body of 1 GiB": Case(REFUSED, lambda: _answer([b'{"a": "', *[BLOCK] * FLOOD_MIB])),
    "response of 1 GiB in Brotli": Case(
        REFUSED,
        lambda: replace(_answer([]), answer=RawAnswer([_brotli_bomb()], headers={"Content-Encoding": "br"})),
    ),
    "call of 1 GiB in small frames": Case(REFUSED, lambda: _endless_call(4)),
    "32 such calls in 4 KB frames, budget 64 MiB": Case(
        "503 limit_exceeded with retry-after", lambda: _endless_call(4096), BUDGET, _send_many
    ),
    "129 calls": Case(
        REFUSED, lambda: _answer(replies.frames(CHAT, Reply(calls=[Call("tool", "{}")] * 129)))
    ),
    "arguments 100,000 levels deep": Case(REFUSED, lambda: call_trip('{"a":' + "[" * 100_000, piece=1000)),
    "whitespace without end": Case("400 runaway", lambda: call_trip("{" + " " * 100_000)),
    "schema of 10 MB": Case(REFUSED, lambda: call_trip("{}", {"enum": [f"{n:098}" for n in range(100_000)]})),
    "schema of 50,000 subschemas": Case(
        REFUSED, lambda: call_trip("{}", {"properties": {str(n): {} for n in range(50_000)}})
    ),
    "pattern of a billion states": Case(
        REFUSED, lambda: call_trip("{}", {"pattern": "((a{1000}){1000}){1000}"})
    ),
    "upstream silent, limit 1 s": Case(
        "502 stream_incomplete", lambda: _answer(itertools.repeat(b":\n\n", 2), pause=10), WAITS
    ),
    "client stops sending, limit 1 s": Case(
        "408 invalid_request", lambda: _request(_half_a_request()), WAITS
    ),
    "client stops reading, limit 1 s": Case(
        "disconnected", lambda: sized(30 * MB, CHAT, 64_000), WAITS, _stop_reading
    ),
    "disk full, recording all": Case(
        "400 recording_error",
        lambda: call_trip("{}"),
        'record = {{mode = "all", directory = "{}"}}',
        _send_to_full_disk,
    ),
}


async def run(rig: Rig) -> Result:
    result = Result("Past the limits", ["input", "answer", "seconds", "peak MB"])
    wrong = 0
    for name, case in rig.chosen(CASES).items():
        trip = case.trip()
        with tempfile.TemporaryDirectory() as folder, rig.gateway(case.settings.format(folder)) as gateway:
            gateway.process.rlimit(resource.RLIMIT_DATA, (CAP_MIB * MIB, CAP_MIB * MIB))
            began = time.monotonic()
            answer = await case.act(rig, gateway, trip)
            seconds = time.monotonic() - began
            still_serves = (await rig.send(url_of(gateway), call_trip("{}"))).is_untouched
            result.add(
                name, answer if still_serves else f"{answer}, then down", seconds, peak_megabytes(gateway)
            )
        wrong += answer != case.expected or not still_serves
    result.targets.append(Target("limits that did not answer as documented", wrong, 0))
    return result
