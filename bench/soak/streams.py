"""Many slow streams at once on one process, half of them faulty."""

import asyncio
import time

from bench.report import Result, Target
from bench.soak.rig import Rig, peak_megabytes, url_of
from bench.soak.scripts import FAULTS, HEALTHY, NO_HEARTBEATS, Script, paced, script
from gateway.testing.replies import DIALECTS

STREAMS = 2000
STREAM_SECONDS = 30


async def run(rig: Rig) -> Result:
    count, kinds = max(2, round(STREAMS * rig.scale)), list(FAULTS)
    scripts = [
        script(n, DIALECTS[n // 2 % 4], kinds[n // 8 % len(kinds)] if n % 2 else HEALTHY, pieces=35)
        for n in range(count)
    ]
    all_open = asyncio.Barrier(count)
    with rig.gateway(NO_HEARTBEATS) as gateway:

        async def send(each: Script) -> None:
            paced(each.trip, max(2, STREAM_SECONDS * rig.scale))
            each.trip.gate = all_open
            await rig.send(url_of(gateway), each.trip)

        began, cpu, at_once = time.monotonic(), gateway.cpu_seconds(), 0
        sending = asyncio.gather(*map(send, scripts))
        while not (await asyncio.wait([sending], timeout=0.25))[0]:
            at_once = max(at_once, await rig.gauge(gateway, "streams"))
        await sending
        seconds, cpu, peak = time.monotonic() - began, gateway.cpu_seconds() - cpu, peak_megabytes(gateway)
    wrong = sum(not each.has_right_verdict for each in scripts)
    leaked = sum(each.shows_a_call for each in scripts if each.kind != HEALTHY)
    crossed = sum(each.is_crossed for each in scripts)
    result = Result("Concurrent streams", ["measure", "value"])
    result.add("streams", f"{count:,}")
    result.add("most open at once", f"{at_once:,}")
    result.add("frames", f"{sum(each.trip.seen.chunks_sent for each in scripts if each.trip.seen):,}")
    result.add("wrong verdicts", f"{wrong}")
    result.add("faulty streams that showed any part of a call", f"{leaked}")
    result.add("streams with another's bytes", f"{crossed}")
    result.add("peak resident memory, MB", peak)
    result.add("seconds", seconds)
    result.add("the gateway's CPU seconds", cpu)
    result.targets += [
        Target("streams that were not open together", count - at_once, 0),
        Target("streams with a wrong verdict, a leaked call or crossed bytes", wrong + leaked + crossed, 0),
        Target("peak memory, MB", peak, 250),
    ]
    return result
