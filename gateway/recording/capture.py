"""Collecting one response while it is read."""

import hashlib
import json
from array import array
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property
from time import monotonic

from gateway.dialects import Target
from gateway.guard import Decision
from gateway.recording.fingerprint import Fingerprint
from gateway.recording.model import FORMAT, Ending, Recording, offer_as_json
from gateway.wire.documents import Json
from gateway.wire.framing import framer_for
from gateway.wire.offer import Framing, Offer

# Twice the frames of a 128k-token reply. Later reads are noted as one, so that a trickle costs no more.
MAX_READS = 250_000

# Those that change what a client does. The others can name an account or set a cookie.
KEPT_HEADERS = ("content-encoding", "retry-after", "retry-after-ms", "x-should-retry")


class Capture:
    """Everything but `manifest` and `recording` is quick enough for an event loop."""

    def __init__(
        self, *, method: str, target: Target, request_body: bytes, offer: Offer | None, max_bytes: int
    ) -> None:
        self.began_at = datetime.now(UTC)
        self.body = bytearray()
        self._request = method, target, request_body
        self._offer = offer
        self._max_bytes = max_bytes
        self._began = monotonic()
        self._status = 0
        self._headers: dict[str, str] = {}
        self._read_sizes, self._read_ms = array("q"), array("q")
        self._headers_ms = self._end_ms = 0
        self._ended = self._broken = self._failed = self._over_limit = False

    def answered(self, status: int, headers: Mapping[str, str]) -> None:
        self._status, self._headers_ms = status, self._now_ms()
        self._headers = {
            name.lower(): value for name, value in headers.items() if value.isascii() and value.isprintable()
        }

    def add(self, data: bytes) -> int:
        """Take one read, and return how many of its bytes were kept."""
        kept = data[: self._max_bytes - len(self.body)]
        self._over_limit |= len(kept) < len(data)
        if kept:
            self.body += kept
            if len(self._read_sizes) < MAX_READS:
                self._read_sizes.append(len(kept))
                self._read_ms.append(self._now_ms())
            else:
                self._read_sizes[-1] += len(kept)
        return len(kept)

    def close(self, ended: bool, broken: bool, failed: bool = False) -> None:
        """`failed` says that the gateway could not read on. With none of them, the decision says why."""
        self._ended, self._broken, self._failed, self._end_ms = ended, broken, failed, self._now_ms()

    def recording(self, decision: Decision) -> Recording:
        """A copy, which its receiver may keep or change."""
        return Recording(json.loads(json.dumps(self.manifest(decision))), bytes(self.body))

    def manifest(self, decision: Decision) -> Json:
        ending = self._ending(decision)
        return {
            "format": FORMAT,
            "recorded_at": self.began_at.isoformat(timespec="microseconds"),
            "dialect": decision.dialect,
            "request": self._fingerprint.as_json(),
            "offer": None if self._offer is None else offer_as_json(self._offer),
            "response": {
                "file": self._file_name(),
                "sha256": hashlib.sha256(self.body).hexdigest(),
                "length": len(self.body),
                "status": self._status,
                "content_type": self._headers.get("content-type"),
                "headers": {name: self._headers[name] for name in KEPT_HEADERS if name in self._headers},
                "complete": ending is Ending.CLEAN,
                "end_seen": self._ended,
                "ending": ending.value,
                "headers_ms": self._headers_ms,
                "end_ms": self._end_ms,
                "read_sizes": self._read_sizes.tolist(),
                "read_ms": self._read_ms.tolist(),
            },
            "decision": _without_headers(decision.as_json()),
        }

    @cached_property
    def _fingerprint(self) -> Fingerprint:
        return Fingerprint.of(*self._request)

    def _ending(self, decision: Decision) -> Ending:
        if self._over_limit:
            return Ending.OVER_LIMIT
        if self._ended:
            return Ending.CLEAN
        if self._broken:
            return Ending.BROKEN
        # An observer hangs up only if it cannot read on, whatever fault it has found.
        is_ours = decision.cancelled_early or (decision.fault is not None and decision.mode == "enforce")
        return Ending.CANCELLED_EARLY if is_ours or self._failed else Ending.CLIENT_LEFT

    def _file_name(self) -> str:
        framer = framer_for(bytes(self.body[:4096]))
        if framer is not None and framer.framing is not Framing.SSE:
            return "response.json"
        is_judged = self._offer is not None and self._status < 300
        is_stream = is_judged or "event-stream" in self._headers.get("content-type", "")
        return "response.sse" if is_stream else "response.bin"

    def _now_ms(self) -> int:
        return round((monotonic() - self._began) * 1000)


def _without_headers(decision: Json) -> Json:
    """The log may repeat this request header. A recording, which gets committed and shared, may not."""
    decision.pop("traceparent", None)
    return decision
