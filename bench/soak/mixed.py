"""A long run through nginx and two replicas, in which everything that can go wrong does."""

import asyncio
import os
import random
import resource
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from bench.proxies import Proxy
from bench.report import Result, Target
from bench.soak.rig import Rig
from bench.soak.scripts import FAULTS, HEALTHY, NO_HEARTBEATS, Script, paced, script
from gateway.testing.replies import DIALECTS
from tests.deploy.balancer import balancer

EXCHANGES = 100_000
CLIENTS = 64
SILENCE_SECONDS = 3
# The gateway's pool keeps an idle connection for 15 s, and looks for old ones as often.
SETTLE_SECONDS = 40

STALL, ABORT, STALE, PLAIN = "stall", "client abort", "stale connection", "plain"
PER_THOUSAND = {HEALTHY: 600, PLAIN: 100, STALE: 50, ABORT: 45, STALL: 5, **dict.fromkeys(FAULTS, 25)}

CUT = "cut off on the killed replica, with no call shown"
LOST = "healthy, on a live replica, and lost"
WRONG = "faulty, and not refused for the right reason"
LEAKED = "showed part of an unchecked call"
CROSSED = "had another's bytes"


@dataclass
class _Load:
    rig: Rig
    url: str
    outcomes: Counter[str] = field(default_factory=Counter)
    is_killed: bool = False

    async def run(self, serials: range, *, then: Proxy | None = None) -> None:
        """`then` is a replica to kill halfway, with every client in the middle of an exchange."""
        queue = iter(serials)

        async def client() -> None:
            for serial in queue:
                if then and serial == serials[len(serials) // 2]:
                    self.is_killed = True
                    then.process.kill()
                self.outcomes[await self._exchange(serial)] += 1

        await asyncio.gather(*(client() for _ in range(CLIENTS)))

    async def _exchange(self, serial: int) -> str:
        kind, each = _drawn(serial)
        trip = await self.rig.send(self.url, each.trip, leave_early=kind == ABORT)
        if each.is_crossed:
            return CROSSED
        if each.shows_a_call and (each.kind != HEALTHY or kind == ABORT):
            return LEAKED
        if kind == ABORT:
            return "left by the client"
        if each.has_right_verdict and each.kind == HEALTHY:
            return "healthy: byte for byte"
        if each.has_right_verdict:
            return f"refused: {kind}"
        if self.is_killed and not trip.whole and trip.seen and trip.seen.headers["x-replica"] == "doomed":
            return "cut off on the killed replica, while being released" if each.shows_a_call else CUT
        return _failed(kind, each)


def _failed(kind: str, each: Script) -> str:
    trip = each.trip
    replica = trip.seen.headers["x-replica"] if trip.seen else "unknown"
    ending = bytes(trip.body[-300:])
    print(f"{each.serial} ({kind}) on replica {replica}: {trip.status}, ...{ending!r}", file=sys.stderr)
    return LOST if each.kind == HEALTHY else WRONG


def _drawn(serial: int) -> tuple[str, Script]:
    rng = random.Random(serial)
    kind = rng.choices(list(PER_THOUSAND), list(PER_THOUSAND.values()))[0]
    content = kind if kind in FAULTS else "no ending" if kind == STALL else HEALTHY
    each = script(serial, rng.choice(DIALECTS), content, pieces=2, stream=kind != PLAIN)
    trip, frames = each.trip, list(each.trip.answer.chunks)
    if kind in (STALL, ABORT):
        trip.answer = replace(trip.answer, chunks=[b"".join(frames[:-1]), frames[-1]], pause=60)
    elif rng.random() < 0.1:
        paced(trip, 0.05)
    else:
        whole = b"".join(frames)
        cut = rng.randrange(1, len(whole))
        trip.answer = replace(trip.answer, chunks=[whole[:cut], whole[cut:]])
    trip.close_idle_after = rng.uniform(0, 0.02) if kind == STALE else None
    return kind, each


@contextmanager
def full_disk(gateway: Proxy) -> Iterator[None]:
    """Every write to a file fails, be it a recording or the log."""
    limits = gateway.process.rlimit(resource.RLIMIT_FSIZE)
    gateway.process.rlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    yield
    gateway.process.rlimit(resource.RLIMIT_FSIZE, limits)


async def _resources(rig: Rig, gateway: Proxy) -> dict[str, int]:
    await asyncio.sleep(0.2)  # until the last reading's own connection has closed
    found = {"open files and sockets": gateway.process.num_fds()}
    return found | {
        name.replace("_", " "): await rig.gauge(gateway, name) for name in ("tasks", "held_bytes")
    }


async def _settled(rig: Rig, gateway: Proxy, baseline: dict[str, int]) -> dict[str, int]:
    deadline = time.monotonic() + SETTLE_SECONDS
    while (found := await _resources(rig, gateway)) != baseline and time.monotonic() < deadline:
        pass
    return found


def _settings(name: str) -> str:
    silence = f"limits.upstream_silence_seconds = {SILENCE_SECONDS}\n"
    return f'{NO_HEARTBEATS}{silence}upstreams.default.headers.x-replica = "{name}"\n'


async def run(rig: Rig) -> Result:
    tenth, memory = max(1, round(EXCHANGES * rig.scale / 10)), []
    with (
        tempfile.TemporaryDirectory() as recordings,
        rig.gateway(_settings("kept") + f'record.directory = "{recordings}"') as kept,
        rig.gateway(_settings("doomed")) as doomed,
    ):
        await rig.warm_up(doomed)
        began, before = time.monotonic(), await _resources(rig, kept)
        with balancer(kept.port, doomed.port) as url:
            load = _Load(rig, url)
            for part in range(10):
                serials = range(part * tenth, (part + 1) * tenth)
                if part == 3:
                    with full_disk(kept):
                        await load.run(serials)
                else:
                    await load.run(serials, then=doomed if part == 6 else None)
                memory.append(kept.resident_megabytes())
        seconds, after = time.monotonic() - began, await _settled(rig, kept, before)
        memory.append(kept.resident_megabytes())
        recorded = len(os.listdir(recordings))
    result = Result("Mixed exchanges", ["outcome", "count"])
    result.add("exchanges", f"{load.outcomes.total():,}")
    failures = [LOST, WRONG, LEAKED, CROSSED]
    for outcome in [*sorted(set(load.outcomes) - set(failures)), *failures]:
        result.add(outcome, f"{load.outcomes[outcome]:,}")
    result.add("idle connections closed by the upstream", f"{rig.model.closed_idle:,}")
    result.add("recordings written", f"{recorded:,}")
    for name in before:
        result.add(f"{name}: before, after", f"{before[name]}, {after[name]}")
    result.add("resident MB: after 10%, 50%, 80%, all", ", ".join(f"{memory[n]:.0f}" for n in (0, 4, 7, 10)))
    result.add("seconds", seconds)
    result.targets += [
        Target("exchanges that showed an unchecked call", load.outcomes[LEAKED], 0),
        Target("healthy exchanges lost on a live replica", load.outcomes[LOST], 0),
        Target("wrong verdicts or crossed bytes", load.outcomes[WRONG] + load.outcomes[CROSSED], 0),
        Target("sockets, tasks and held bytes left over", sum(after.values()) - sum(before.values()), 0),
        Target("memory at the end, over that after 10%", memory[-1] / memory[0], 1.15),
    ]
    return result
