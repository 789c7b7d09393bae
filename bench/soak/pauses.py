"""How long one heavy exchange keeps another stream waiting."""

import asyncio
import gc
import itertools
import statistics
import time
from dataclasses import replace
from typing import NamedTuple

from bench.proxies import Proxy
from bench.report import Result, Target
from bench.soak.heavy import cases
from bench.soak.rig import CHAT, Rig, Trip, call_trip, peak_megabytes, slices, uploaded, url_of
from bench.soak.scripts import NO_HEARTBEATS
from gateway.testing import replies
from gateway.testing.replies import Reply
from gateway.testing.upstream import RawAnswer

REPEATS = 3
TICK_SECONDS = 0.005
MAX_TICKS = 100_000
# What an exchange built is freed after its client has the last byte.
AFTERMATH_SECONDS = 0.3


class Sample(NamedTuple):
    pause_ms: float
    pause_cpu_ms: float
    seconds: float
    peak_megabytes: float


async def _listen(rig: Rig, gateway: Proxy, arrivals: list[tuple[float, float]]) -> None:
    frame = replies.frames(CHAT, Reply("tick"))[1]
    ticking = replace(
        call_trip("{}"), answer=RawAnswer(itertools.repeat(frame, MAX_TICKS), pause=TICK_SECONDS)
    )
    async with rig.opened(url_of(gateway), ticking) as response:
        async for _ in response.content.iter_any():
            arrivals.append((time.monotonic(), gateway.cpu_seconds()))


async def _sample(rig: Rig, trip: Trip) -> Sample:
    arrivals: list[tuple[float, float]] = []
    with rig.gateway(NO_HEARTBEATS) as gateway:
        await rig.warm_up(gateway)
        listening = asyncio.create_task(_listen(rig, gateway, arrivals))
        await asyncio.sleep(0.1)
        began = time.monotonic()
        await rig.send(url_of(gateway), trip)
        seconds = time.monotonic() - began
        await asyncio.sleep(AFTERMATH_SECONDS)
        await rig.gauge(gateway, "streams")  # answered only once the gateway is running again
        arrivals.append((time.monotonic(), gateway.cpu_seconds()))
        listening.cancel()
        await asyncio.wait([listening])
        clocks = zip(*arrivals, strict=True)
        wall, cpu = (1000 * max(b - a for a, b in itertools.pairwise(clock)) for clock in clocks)
        return Sample(wall, cpu, seconds, peak_megabytes(gateway))


async def run(rig: Rig) -> Result:
    columns = [
        "one exchange with",
        "verdict",
        "longest pause, ms",
        "CPU in a pause, ms",
        "seconds",
        "peak MB",
    ]
    result, pauses = Result("Pauses for other streams", columns), []
    for name, build in rig.chosen(cases(rig.scale)).items():
        built, samples = build(), []
        request, answer = slices(built.request), RawAnswer(slices(b"".join(built.answer.chunks)))
        gc.collect()  # a collection of ours would count as the gateway's pause
        for _ in range(REPEATS if rig.scale == 1 else 1):
            trip = Trip(built.path, uploaded(request), answer, built.headers)
            samples.append(await _sample(rig, trip))
        median = Sample(*map(statistics.median, zip(*samples, strict=True)))
        result.add(name, "allowed" if trip.is_untouched else trip.reason or "no answer", *median)
        pauses.append(median.pause_ms)
    result.targets.append(Target("longest pause, ms", max(pauses), 250))
    return result
