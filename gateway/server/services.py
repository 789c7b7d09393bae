"""What all exchanges share."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from gateway.guard import Decision, Policy, Verdict
from gateway.server.budget import Budget
from gateway.server.extensions import ExtensionError, Extensions
from gateway.server.logs import described, make_log
from gateway.server.network import Network
from gateway.server.transport import Transport
from gateway.settings import Settings, SettingsError

if TYPE_CHECKING:
    from gateway.recording import Recorder

T = TypeVar("T")


class Services:
    def __init__(self, settings: Settings) -> None:
        """Raises SettingsError."""
        self.settings = settings
        self.log = make_log(settings)
        self.budget = Budget(settings.limits.max_total_held_bytes)
        self.extensions = Extensions(settings)
        self.recorder = _recorder(settings)
        self.transport = _transport(settings)
        self.listeners: list[Callable[[Decision], None]] = []
        """Called on the event loop with each decision."""
        self.background: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Work that goes on if its client leaves. Shutting down waits for it."""
        task = asyncio.create_task(work)
        self.background.add(task)
        task.add_done_callback(self.background.discard)
        return task

    def report(self, decision: Decision, policy: Policy) -> None:
        write = (
            self.log.warning if decision.verdict is Verdict.REFUSED or decision.warnings else self.log.info
        )
        write("decision", **decision.as_json())
        for listener in self.listeners:
            listener(decision)
        if policy.on_decision:
            self.spawn(self._tell(policy.on_decision, decision, policy))

    def log_failure(self, name: str, error: ExtensionError, exchange_id: str) -> None:
        cause = described(error.__cause__) if error.__cause__ else {}
        self.log.error("extension_failed", id=exchange_id, message=f"{name} {error}", **cause)

    async def _tell(self, hook: str, decision: Decision, policy: Policy) -> None:
        try:
            await self.extensions.call(hook, decision.as_json(), policy.validator_timeout_seconds)
        except ExtensionError as error:
            self.log_failure(hook, error, decision.id)


def _recorder(settings: Settings) -> "Recorder | None":
    if settings.record.directory is None:
        return None
    from gateway.recording import Recorder, RecordingError

    try:
        return Recorder(settings.record.directory, settings.record.mode)
    except RecordingError as error:
        raise SettingsError(str(error)) from None


def _transport(settings: Settings) -> Transport:
    if settings.replay.directory is None:
        return Network(settings)
    from gateway.server.playback import Playback

    return Playback(settings)
