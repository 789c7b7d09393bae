"""A gateway for the length of one command or one test, and the account of what it saw."""

import asyncio
import os
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gateway.guard import Decision, Verdict
from gateway.server import Gateway, serving
from gateway.server.playback import Playback
from gateway.settings import Settings, SettingsError, load_settings
from gateway.settings.model import ROOT_UPSTREAM
from gateway.testing.environment import client_variables, preset_upstreams

# The summary takes the place of the log, and a client that has gone leaves nothing to wait for.
_DEFAULTS = {"record.mode": "all", "log_level": "error", "limits.shutdown_grace_seconds": 1}
_SETTLE_SECONDS = 1
_POLL_SECONDS = 0.002


class Session:
    """A running gateway, as the `callgate` fixture gives it to a test."""

    def __init__(self, gateway: Gateway) -> None:
        self.settings = gateway.settings
        self.url = gateway.url
        self.base_urls = gateway.base_urls
        """For each upstream, what to give a client that does not read the environment."""
        self.environment = client_variables(gateway.settings, gateway.url, os.environ)
        """The variables that point SDKs at the gateway."""
        self._gateway = gateway
        self._decisions: list[Decision] = []
        gateway.services.listeners.append(self._decisions.append)

    @property
    def decisions(self) -> list[Decision]:
        """One for each attempt so far, in the order in which they were decided."""
        self._settle()
        return list(self._decisions)

    def _settle(self) -> None:
        """A client can be done with a response a moment before the gateway is."""
        gateway, deadline = self._gateway, time.monotonic() + _SETTLE_SECONDS
        while (gateway.in_flight or gateway.services.background) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        # An observer's validators and hooks go on for longer, each within its own timeout.
        for task in gateway.services.background.copy():
            while not task.done():
                time.sleep(_POLL_SECONDS)

    def problems(self, expect: str | None = None) -> list[str]:
        """Why the run must fail, whatever the program made of it. `expect` is `allowed` or `refused`."""
        decisions = self.decisions
        found = self._replay_problems(decisions)
        verdicts = Counter(decision.verdict for decision in decisions if not decision.retried)
        if expect == Verdict.ALLOWED and verdicts[Verdict.REFUSED]:
            found.append(f"expected no refusal, and saw {verdicts[Verdict.REFUSED]}")
        elif expect and not verdicts[Verdict(expect)]:
            found.append(f"expected a response to be {expect}, and none was")
        recorder = self._gateway.services.recorder
        if recorder and recorder.has_failed:
            found.append(f"a recording could not be written to {recorder.directory}")
        return found

    def summary(self) -> list[str]:
        """A line of counts, then each distinct refusal and warning."""
        decisions = self.decisions
        verdicts = Counter("retried" if each.retried else each.verdict.value for each in decisions)
        counts = [f"{count} {verdict}" for verdict, count in sorted(verdicts.items())]
        if recorded := sum(each.recording is not None for each in decisions):
            counts.append(f"{recorded} recorded in {self.settings.record.directory}")
        if self._playback and self.settings.replay.inject:
            counts.append(f"{self._playback.injected} injected with {self.settings.replay.inject}")
        details = Counter(line for each in decisions for line in self._details(each))
        return [
            f"callgate: {', '.join(counts) or 'no requests'}",
            *(f"  {count} x {line}" for line, count in details.items()),
        ]

    @property
    def _playback(self) -> Playback | None:
        transport = self._gateway.services.transport
        return transport if isinstance(transport, Playback) else None

    def _replay_problems(self, decisions: list[Decision]) -> list[str]:
        playback, fault = self._playback, self.settings.replay.inject
        if playback is None:
            return []
        if not decisions:
            return ["the replay saw no request: a base_url written into the program goes around the gateway"]
        if fault and not playback.injected and not playback.failures:
            return [f"{fault} was injected into nothing: no healthy response that it applies to was played"]
        return list(playback.failures)

    def _details(self, decision: Decision) -> Iterator[str]:
        fault = decision.fault
        if fault and not (self._playback and fault.sentence in self._playback.failures):
            yield f"{fault.reason}: {fault.sentence}"
        yield from (f"warning: {warning}" for warning in decision.warnings)


@contextmanager
def session(config: Path | None = None, flags: Mapping[str, Any] | None = None) -> Iterator[Session]:
    """A gateway on a free port and a thread of its own, which serves blocking and async clients alike.

    The arguments are those of `load_settings`. Raises SettingsError.
    """
    settings = _settings(config, dict(flags or {}))
    started: Future[Session] = Future()
    stopping: Future[None] = Future()

    async def serve() -> None:
        async with serving(settings) as gateway:
            started.set_result(Session(gateway))
            await asyncio.wrap_future(stopping)

    def run() -> None:
        try:
            asyncio.run(serve())
        except BaseException as error:
            if started.done():
                raise
            started.set_exception(error)

    thread = threading.Thread(target=run, name="callgate", daemon=True)
    thread.start()
    try:
        running = started.result()
        yield running
        running._settle()
    finally:
        stopping.set_result(None)
        thread.join()


def _settings(config: Path | None, flags: dict[str, Any]) -> Settings:
    flags["port"] = flags.get("port") or 0  # the port in a file belongs to `serve`
    settings = load_settings(config, flags, defaults=_DEFAULTS)
    if settings.replay.directory or ROOT_UPSTREAM in settings.upstreams:
        return settings
    presets = {f"upstreams.{name}.url": url for name, url in preset_upstreams(os.environ).items()}
    try:
        return load_settings(config, flags, defaults=_DEFAULTS | presets)
    except SettingsError as error:
        raise SettingsError(f"an SDK's base-URL variable cannot be used as an upstream: {error}") from None
