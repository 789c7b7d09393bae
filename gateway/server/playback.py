"""Recordings in the place of the network."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from time import monotonic

from gateway.guard import Policy
from gateway.recording import Ending, Recording, RecordingError, load
from gateway.recording.capture import KEPT_HEADERS
from gateway.recording.fingerprint import Fingerprint
from gateway.recording.injection import InjectionError, NothingToInjectError, inject
from gateway.recording.library import Library
from gateway.recording.offline import BREAKS, fault_beyond
from gateway.server.errors import RejectedError
from gateway.server.logs import make_log
from gateway.server.transport import Outbound
from gateway.settings import Settings, SettingsError
from gateway.wire.faults import Fault, FaultError, Reason, printable

SCOPE_HEADER = "x-callgate-scope"
"""Clients that send different values each go through the recordings of a request from the first."""

_NO_RETRY = {"x-should-retry": "false"}


class Playback:
    def __init__(self, settings: Settings) -> None:
        """Raises SettingsError."""
        self._settings = replay = settings.replay
        assert replay.directory is not None
        for name in replay.ignore:
            if name.count(".") > 1:
                raise SettingsError(
                    f"replay.ignore cannot reach '{printable(name)}': name a field, or one of its parts"
                )
        try:
            self._library = Library(replay.directory, replay.ignore)
        except RecordingError as error:
            raise SettingsError(str(error)) from None
        self._log = make_log(settings)
        self._turns: Counter[tuple[str, Path]] = Counter()
        self.failures: list[str] = []
        """Each distinct error that a request got in the place of a recording."""
        self.injected = 0
        """How many responses were given the fault."""

    async def send(self, outbound: Outbound) -> "PlayedAnswer":
        began = monotonic()
        folder = await self._next_folder(outbound)
        try:
            recording = await asyncio.to_thread(load, folder)
        except RecordingError as error:
            raise self._failure("replay_damaged", str(error)) from None
        policy = outbound.route.upstream.policy
        if fault := self._settings.inject:
            recording = await self._with_fault(recording, fault, policy)
        answer = PlayedAnswer(recording, policy, began if self._settings.pace == "recorded" else None)
        await answer.wait_until(recording.manifest["response"]["headers_ms"] / 1000)
        return answer

    async def close(self) -> None:
        """Nothing is held open."""

    async def _next_folder(self, outbound: Outbound) -> Path:
        request = await asyncio.to_thread(
            Fingerprint.of, outbound.method, outbound.target, outbound.plain_body
        )
        folders = self._library.answers(request)
        if not folders:
            raise self._failure("replay_miss", await asyncio.to_thread(self._library.explain_miss, request))
        # After the last they begin again, so that a second run of a suite goes as the first did.
        queue = outbound.headers.get(SCOPE_HEADER, ""), folders[0]
        turn = self._turns[queue]
        self._turns[queue] = (turn + 1) % len(folders)
        if not self._turns[queue]:
            del self._turns[queue]
        return folders[turn]

    async def _with_fault(self, recording: Recording, fault: str, policy: Policy) -> Recording:
        sentence = f"{fault} was not injected into {printable(str(recording.folder))}"
        try:
            recording = await asyncio.to_thread(inject, recording, fault, policy)
            self.injected += 1
        except NothingToInjectError as error:
            self._log.warning("not_injected", message=f"{sentence}: {error}")
        except InjectionError as error:
            raise self._failure("not_injected", f"{sentence}: {error}") from None
        return recording

    def _failure(self, code: str, sentence: str) -> RejectedError:
        if sentence not in self.failures:
            self.failures.append(sentence)
        return RejectedError(400, code, sentence, _NO_RETRY)


class PlayedAnswer:
    def __init__(self, recording: Recording, policy: Policy, began: float | None) -> None:
        """`began` is the moment from which the recorded times count. With none, nothing is waited for."""
        response = recording.manifest["response"]
        headers = {name: value for name, value in response["headers"].items() if name in KEPT_HEADERS}
        if response["content_type"] is not None:
            headers["Content-Type"] = response["content_type"]
        self.status = recording.status
        self.headers: Mapping[str, str] = headers
        self._began = began
        self._reads = recording.reads()
        self._break: Fault | None = None
        if recording.ending is not Ending.CLEAN:
            stops_short = Fault(Reason.STREAM_INCOMPLETE, BREAKS[recording.ending])
            self._break = fault_beyond(recording, policy) or stops_short
        self._ends_at = response["end_ms"] / 1000
        self._has_ended = False

    async def read(self) -> bytes:
        seconds, data = next(self._reads, (self._ends_at, b""))
        await self.wait_until(seconds)
        if not data and self._break:
            raise FaultError(self._break.reason, self._break.sentence)
        self._has_ended = not data
        return data

    def at_end(self) -> bool:
        return self._has_ended

    def close(self) -> None:
        """There is no generation to stop."""

    async def wait_until(self, seconds: float) -> None:
        # Even at full speed, other streams get a turn between two reads.
        await asyncio.sleep(0 if self._began is None else self._began + seconds - monotonic())
