"""The five parts of a run. Each takes its samples, and returns a table and the targets that it can judge."""

import statistics
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from bench import workloads
from bench.exchange import Workload
from bench.load import Sample, sample
from bench.proxies import Proxy, running
from bench.report import Figure, Result, Target
from bench.upstream import Upstream
from gateway.testing.replies import DIALECTS

Key = TypeVar("Key")
Value = TypeVar("Value")

PYTHON_PROXIES = ("callgate", "relay")
# Node compiles hot code as it runs: Portkey's cost halves over its first 3,000 requests, and then settles.
PORTKEY_WARM_UP_SECONDS = 15
# A sample lasts until each client has had a reply, which for the large inputs is slow.
WIDE_CLIENTS = 4


@dataclass(frozen=True)
class Run:
    upstream: Upstream
    proxies: list[str]
    workloads: list[str]  # Empty means all.
    repeats: int
    seconds: float
    traffic: Path | None

    def chosen(self, named: Mapping[str, Value]) -> dict[str, Value]:
        return {name: value for name, value in named.items() if name in (self.workloads or named)}

    @contextmanager
    def started(self, names: Iterable[str], settings: str = "") -> Iterator[dict[str, Proxy]]:
        with ExitStack() as stack:
            yield {name: stack.enter_context(running(name, self.upstream.url, settings)) for name in names}

    async def interleaved(
        self, trials: Mapping[Key, tuple[Proxy, Workload]], share: float = 1
    ) -> dict[Key, list[Sample]]:
        """Trials take turns, so that a noisy moment falls on all of them. `share` shortens each sample."""
        samples: dict[Key, list[Sample]] = {key: [] for key in trials}
        for _ in range(1 + self.repeats):
            for key, (proxy, workload) in trials.items():
                samples[key].append(await sample(self.upstream, proxy, workload, self.seconds * share))
        return {key: taken[1:] for key, taken in samples.items()}  # The first is a warm-up.


async def main(run: Run) -> Result:
    result = Result("CPU ms per request", ["workload", "frames", *run.proxies])
    with run.started(run.proxies) as proxies:
        if portkey := proxies.get("portkey"):
            await sample(
                run.upstream, portkey, replace(workloads.small(), clients=32), PORTKEY_WARM_UP_SECONDS
            )
        for name, build in run.chosen(workloads.MAIN).items():
            workload = build()
            trials = {key: (proxy, workload) for key, proxy in proxies.items()}
            samples = await run.interleaved(trials)
            cpu = result.cpu[name] = {key: _cpu(taken) for key, taken in samples.items()}
            result.add(name, f"{len(workload.exchanges[0].frames):,}", *cpu.values())
            result.targets += _cpu_targets(name, cpu)
            if workload.timed_frames:
                _add_text_delay(result, samples)
        result.add("resident MB afterwards", "", *(proxy.resident_megabytes() for proxy in proxies.values()))
    return result


def _cpu_targets(name: str, cpu: Mapping[str, Figure]) -> list[Target]:
    limits = {"portkey": 0.4 if name == "paced" else 0.25, "relay": 3}
    return [
        Target(f"CPU on {name}, callgate / {peer}", cpu["callgate"].median / cpu[peer].median, limit)
        for peer, limit in limits.items()
        if cpu.keys() >= {"callgate", peer}
    ]


def _add_text_delay(result: Result, samples: Mapping[str, list[Sample]]) -> None:
    p50, p99 = ({key: _delay(taken, percent) for key, taken in samples.items()} for percent in (50, 99))
    result.add("paced: delay of a text frame, p50 ms", "", *p50.values())
    result.add("paced: delay of a text frame, p99 ms", "", *p99.values())
    if (ours := p99.get("callgate")) and (floor := p99.get("relay")):
        result.targets.append(
            Target("p99 delay of a text frame, ms over the relay", ours.median - floor.median, 1)
        )


async def release(run: Run) -> Result:
    result = Result("Last upstream byte to last byte at the client", ["proxy", "bytes", "ms"])
    loads = {"callgate": workloads.paced_agent(), "relay": workloads.agent_at_once()}
    with run.started(PYTHON_PROXIES) as proxies:
        samples = await run.interleaved({name: (proxies[name], load) for name, load in loads.items()})
    ours, floor = (Figure([one.delays_ms[0] for one in samples[name]]) for name in PYTHON_PROXIES)
    size = f"{len(loads['callgate'].exchanges[0].body):,}"
    result.add("callgate, releasing paced agent", size, ours)
    result.add("relay, sending the same bytes", size, floor)
    result.targets.append(Target("release of paced agent, ms over the relay", ours.median - floor.median, 2))
    return result


async def start(run: Run) -> Result:
    result = Result("Start-up", ["proxy", "seconds to ready", "idle resident MB"])
    for name in run.proxies:
        starts = [_start_once(run, name) for _ in range(1 + run.repeats)][1:]
        seconds, megabytes = (Figure(list(values)) for values in zip(*starts, strict=True))
        result.add(name, seconds, megabytes)
        if name == "callgate":
            result.targets.append(Target("idle resident memory, MB", megabytes.median, 70))
            result.targets.append(Target("start to ready, seconds", seconds.median, 0.5))
    return result


def _start_once(run: Run, name: str) -> tuple[float, float]:
    with running(name, run.upstream.url) as proxy:
        return proxy.start_seconds, proxy.resident_megabytes()


async def dialects(run: Run) -> Result:
    result = Result("callgate's CPU µs per frame", ["workload", *DIALECTS])
    ratios: dict[str, list[float]] = {dialect: [] for dialect in DIALECTS if dialect != workloads.CHAT}
    with run.started(["callgate"]) as proxies:
        for name, build in run.chosen(workloads.PER_DIALECT).items():
            trials = {
                (dialect, size): (proxies["callgate"], build(size, dialect))
                for dialect in DIALECTS
                for size in (1, 5)
            }
            taken = await run.interleaved(trials)
            frames = {key: len(workload.exchanges[0].frames) for key, (_, workload) in trials.items()}
            cost = {
                dialect: _cpu_per_frame(
                    taken[dialect, 1], taken[dialect, 5], frames[dialect, 5] - frames[dialect, 1]
                )
                for dialect in DIALECTS
            }
            result.add(f"{name}: each further frame", *cost.values())
            result.add(
                f"{name}: whole request / frames",
                *(_cpu(taken[dialect, 1], 1000 / frames[dialect, 1]) for dialect in DIALECTS),
            )
            for dialect, found in ratios.items():
                found.append(cost[dialect].median / cost[workloads.CHAT].median)
    for dialect, found in ratios.items():
        if found:
            result.targets.append(Target(f"CPU per frame, {dialect} / chat, at worst", max(found), 1.5))
    return result


async def wide(run: Run) -> Result:
    columns = ["callgate", "relay", "callgate at 10x", "relay at 10x", "callgate / relay", "growth"]
    result = Result("CPU ms per request, at two sizes", ["workload", *columns])
    growth = {}
    for name, build in run.chosen(workloads.WIDE).items():
        ours, floor, large, large_floor = await _beside_relay(run, build(1), build(10))
        growth[name] = large.median / ours.median
        result.add(name, ours, floor, large, large_floor, ours.median / floor.median, growth[name])
    if run.traffic and run.chosen({"recorded": None}):
        workload = workloads.recorded(run.traffic)
        ours, floor = await _beside_relay(run, workload)
        name = f"recorded ({len(workload.exchanges):,} exchanges)"
        result.add(name, ours, floor, None, None, ours.median / floor.median, None)
    if growth:
        worst = max(growth, key=growth.__getitem__)
        result.targets.append(Target(f"CPU at ten times the size, at worst ({worst})", growth[worst], 11))
    return result


async def _beside_relay(run: Run, *loads: Workload) -> list[Figure]:
    with run.started(PYTHON_PROXIES, loads[0].settings) as proxies:
        pairs = [(proxy, replace(load, clients=WIDE_CLIENTS)) for load in loads for proxy in proxies.values()]
        trials = dict(enumerate(pairs))
        return [_cpu(taken) for taken in (await run.interleaved(trials, share=0.2)).values()]


def _cpu(samples: list[Sample], scale: float = 1) -> Figure:
    return Figure([one.cpu_ms * scale for one in samples])


def _cpu_per_frame(short: list[Sample], long: list[Sample], more_frames: int) -> Figure:
    """Without a request's fixed cost, which would count against a dialect that needs fewer frames."""
    return Figure([1000 * (b.cpu_ms - a.cpu_ms) / more_frames for a, b in zip(short, long, strict=True)])


def _delay(samples: list[Sample], percent: int) -> Figure | None:
    """Nothing for a proxy that rewrites frames, as its bytes cannot be matched with those sent."""
    if not all(one.delays_ms for one in samples):
        return None
    return Figure([statistics.quantiles(one.delays_ms, n=100)[percent - 1] for one in samples])


SECTIONS: dict[str, Callable[[Run], Awaitable[Result]]] = {
    section.__name__: section for section in (main, release, start, dialects, wide)
}
