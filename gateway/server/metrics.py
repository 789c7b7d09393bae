"""Prometheus metrics. Every label comes from the settings or from a closed list, never from a model."""

from collections.abc import Callable
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from gateway.guard import Decision

_HOLD_BUCKETS = (0.01, 0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 180, 600)
_ADDED_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10)


class Metrics:
    def __init__(
        self, streams: Callable[[], int], held_bytes: Callable[[], int], tasks: Callable[[], int]
    ) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        where = ("upstream", "dialect")

        def counter(name: str, description: str, *labels: str) -> Callable[..., Counter]:
            return cache(Counter(name, description, labels, "callgate", registry=registry).labels)

        def histogram(name: str, description: str, buckets: tuple[float, ...]) -> Callable[..., Histogram]:
            return cache(
                Histogram(name, description, where, "callgate", registry=registry, buckets=buckets).labels
            )

        self._decisions = counter(
            "decisions", "Attempts by their verdict.", *where, "mode", "verdict", "reason"
        )
        self._cancelled = counter("early_cancellations", "Generations stopped before their end.", *where)
        self._retries = counter("retries", "Attempts discarded and requested again.", *where)
        self.rejections = counter("rejections", "Requests that were not sent upstream.", "code")
        self._hold = histogram("hold_seconds", "From the first held call to the verdict.", _HOLD_BUCKETS)
        self._added = histogram("added_latency_seconds", "Time spent judging and recording.", _ADDED_BUCKETS)
        for name, description, read in (
            ("streams", "Exchanges in flight.", streams),
            ("held_bytes", "Bytes that count against the budget.", held_bytes),
            ("tasks", "Tasks on the event loop.", tasks),
        ):
            Gauge(name, description, namespace="callgate", registry=registry).set_function(read)

    def count(self, decision: Decision) -> None:
        where, timings = (decision.upstream, decision.dialect or ""), decision.timings
        self._decisions(*where, decision.mode, decision.verdict, decision.reason or "").inc()
        if decision.cancelled_early:
            self._cancelled(*where).inc()
        if decision.retried:
            self._retries(*where).inc()
        if "held_from" in timings:
            self._hold(*where).observe((timings["verdict"] - timings["held_from"]) / 1000)
        if "added" in timings:
            self._added(*where).observe(timings["added"] / 1000)
