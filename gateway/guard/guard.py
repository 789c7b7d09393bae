"""Bytes in, bytes and a verdict out."""

import json
from collections.abc import Iterator
from math import inf

from gateway.dialects import Dialect
from gateway.guard.batch import Batch
from gateway.guard.calls import CheckedCall
from gateway.guard.findings import Findings
from gateway.guard.holding import FINISHES, HOLDS, SHOWS, Holding
from gateway.guard.policy import Policy
from gateway.guard.runs import Runs
from gateway.wire import events
from gateway.wire.events import Arguments, Progress, Text
from gateway.wire.faults import Fault, FaultError, Reason
from gateway.wire.frames import Frame, Framer
from gateway.wire.framing import framer_for
from gateway.wire.offer import Framing, Offer
from gateway.wire.shapes import Shape

_EFFECTS: dict[type, int] = {
    Text: SHOWS,
    Progress: SHOWS,
    events.Declined: SHOWS,
    events.Finished: FINISHES,
    events.Call: HOLDS,
    Arguments: HOLDS,
    events.ArgumentsCopy: HOLDS,
    events.ProviderError: HOLDS,
    events.Hold: HOLDS,
    events.Echo: 0,
    events.Notice: 0,
}

# However short a frame is, it costs as much as this many bytes.
_FRAME_EFFORT = 16


class Guard:
    def __init__(self, dialect: Dialect, offer: Offer, policy: Policy, *, fast: bool = True) -> None:
        """`fast=False` reads every frame on the general path, which the fast one is tested against."""
        self.dialect = dialect
        self.findings = Findings(policy.warn)
        self.received = 0
        self.judged = 0
        """Bytes up to the end of the last frame that was read. After a fault, where it became certain."""
        self.ended = False
        self.is_behind = False
        self.crash: Exception | None = None
        """The bug behind an `internal_error`."""
        self._policy = policy
        self._observing = policy.mode == "observe"
        self._reader = dialect.reader(offer)
        self.batch = Batch(offer, policy, self.findings)
        self.holding = Holding(buffered=policy.text == "buffered", keep=not self._observing)
        self._framer: Framer | None = None
        self._leading = bytearray()
        self._effort = inf
        self._waiting: Frame | None = None
        self._runs = Runs(self._reader.inert, enabled=fast)
        self._prose: Shape | None = None
        """Set while a read that has this shape needs nothing but to be sent on."""

    @property
    def fault(self) -> Fault | None:
        return self.findings.fault

    @property
    def framing(self) -> Framing:
        return self._framer.framing if self._framer else self.batch.offer.framing

    @property
    def held(self) -> int:
        return self.holding.size + self.received - self.judged

    def feed(self, data: bytes, effort: float = inf) -> bytes:
        """Take one read, and return what may be sent now.

        Rather than parse more than about `effort` bytes it sets `is_behind`. Feeding nothing then goes on.
        """
        prose, size = self._prose, len(data)
        if prose is not None and 0 < size <= self._policy.max_held_bytes and len(prose.run(data, 0)) == size:
            # A model's usual pace, one frame of text to a read. Little runs here, and so little runs cold.
            self.received = self.judged = self.judged + size
            self.holding.count_as_shown(data)
            self._runs.took()
            return data
        self._prose, self.is_behind, self._effort = None, False, effort
        if self.findings.fault is None:
            self.received += size
            self._run(data)
        outgoing = self._take_outgoing()
        return data if self._observing else outgoing

    def finish(self) -> None:
        """The body ended properly."""
        self.ended = True
        if self.findings.fault is None:
            self._run(None)

    def fail(self, fault: Fault) -> None:
        """A fault from outside: a broken connection, a validator, the recorder."""
        self._prose = None
        if fault.reason is Reason.STREAM_INCOMPLETE:
            self.batch.break_off()
        self.findings.report(fault)

    def open(self) -> bytes:
        """The headers can wait no longer: return the opening frames that were waiting with them."""
        self.holding.open()
        return self._take_outgoing()

    def heartbeat(self) -> bytes:
        if self.framing is Framing.SSE:
            return self._reader.heartbeat(self.holding.last_shown)
        return b"\n" if self.framing is Framing.ARRAY else b""

    def refusal(self, fault: Fault) -> list[bytes]:
        """How to end a stream whose headers have gone. Each piece needs a write, and a moment, of its own."""
        framing = self.batch.offer.framing if self.framing is Framing.BODY else self.framing
        if framing is not Framing.ARRAY:
            return self._reader.refusal(fault, self.holding.last_shown)
        error = json.dumps(self.dialect.error_body(400, fault.reason, fault.message)).encode()
        return [(b"," if self.holding.forwarded else b"[") + error + b"]"]

    def release(self) -> Iterator[bytes]:
        if not self.ended or self.findings.fault is not None:
            raise RuntimeError("only a batch that has passed can be released")
        return self.holding.release()

    def checked_calls(self) -> list[CheckedCall]:
        return [call.checked() for call in self.batch.calls.values()]

    def token_usage(self) -> dict[str, int]:
        return self._reader.token_usage()

    def _take_outgoing(self) -> bytes:
        outgoing = b"".join(self.holding.outgoing)
        self.holding.outgoing.clear()
        return outgoing

    def _run(self, data: bytes | None) -> None:
        """The one place where the guard fails closed."""
        try:
            if data is None:
                self._end()
            else:
                self._receive(data)
        except FaultError as error:
            self.findings.report(error.fault)
        except Exception as error:
            self.crash = error
            self.findings.report(
                Fault(Reason.INTERNAL_ERROR, "the gateway failed while reading the response")
            )

    def _receive(self, data: bytes) -> None:
        framer = self._framer
        if framer is None:
            framer = self._framer = framer_for(data)
            if framer is None:
                self._leading += data
                return self._check_size(self.received)
            self._reader.plain = self.batch.plain = framer.framing is Framing.BODY
            data, self._leading = bytes(self._leading) + data, bytearray()
        framer.feed(data)
        self.is_behind = self._read_frames(framer)
        if self.findings.fault is None and not self.is_behind:
            self._check_size(self.received - self.judged)
            if (
                self.received == self.judged
                and self.holding.is_flowing
                and not self.batch.needs(self._runs.piece)
            ):
                self._prose = self._runs.shape
        return None

    def _read_frames(self, framer: Framer) -> bool:
        """Says whether it stopped for want of effort."""
        runs = self._runs
        while self.findings.fault is None:
            if runs.shape is not None and self._waiting is None:
                self._take_run(framer)
            if self._effort <= framer.begun:
                return self.received > self.judged
            frame, self._waiting = self._waiting or framer.next_frame(), None
            if frame is None:
                break
            self._effort -= len(frame.raw) + _FRAME_EFFORT
            if self._effort < 0:
                self._waiting = frame
                return True
            self._read(framer, frame)
        return False

    def _end(self) -> None:
        assert not self.is_behind
        if self._framer is None:
            raise FaultError(Reason.STREAM_INCOMPLETE, "the body is empty")
        self.holding.locked = True
        if frame := self._framer.finish():
            self._read(self._framer, frame)
        self.batch.finish()

    def _read(self, framer: Framer, frame: Frame) -> None:
        self.judged += len(frame.raw)
        self._check_size(len(frame.raw))
        found = self._reader.read(frame)
        # Arguments that reach the parser in one piece take its shortcut, so a run includes its first frame.
        has_shape = self._runs.learn(frame, found, self.judged)
        if has_shape and type(found[0]) is Arguments and self._take_run(framer, frame.raw):
            return
        effect = 0
        for event in found:
            effect |= _EFFECTS[type(event)]
            self.batch.apply(event)
        if effect >= HOLDS:
            self.batch.end_frame(frame.doubtful)
        if self.findings.fault is None:
            self.holding.add(frame.raw, effect, frame.data is not None)

    def _check_size(self, frame_size: int) -> None:
        if self.holding.size + frame_size > self._policy.max_held_bytes:
            sentence = f"the response needs over {self._policy.max_held_bytes} bytes held (max_held_bytes)"
            raise FaultError(Reason.LIMIT_EXCEEDED, sentence)

    def _take_run(self, framer: Framer, first: bytes = b"") -> bool:
        """Take the frames ahead that have the known shape, after a `first` one that has been cut already."""
        runs = self._runs
        assert runs.shape is not None
        ahead = framer.peek_run(runs.shape)
        if not ahead:
            return False
        is_judged = self.batch.needs(runs.piece)
        if self.holding.size + len(first) + len(ahead) > self._policy.max_held_bytes or (
            is_judged and not self._passes(ahead, first)
        ):
            if self._effort >= 0:
                # The general path finds the very frame, so that the bytes sent before it are the same.
                runs.give_up(until=self.judged + len(ahead))
            return False
        framer.skip(len(ahead))
        self.judged += len(ahead)
        for raw in filter(None, (first, ahead)):
            self.holding.add(raw, _EFFECTS[type(runs.piece)], has_data=True)
        runs.took()
        return True

    def _passes(self, ahead: bytes, first: bytes) -> bool:
        """Apply a run, or else leave everything as it was."""
        piece = self._runs.as_piece(ahead, with_first=bool(first))
        self._effort -= len(piece.text) if piece else 0
        if piece is not None and self._effort >= 0:
            self.batch.apply(piece)
            if self.findings.fault is None:
                self.batch.end_frame(doubtful=False)
                return True
            self.batch.undo(piece)
        self._runs.take_back()
        return False
