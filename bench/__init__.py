"""Times callgate beside other proxies, on loopback. Run `make bench`, and see docs/performance.md."""


class BenchError(Exception):
    """A proxy is missing or delivered the wrong bytes, so the run has no figures to give."""
