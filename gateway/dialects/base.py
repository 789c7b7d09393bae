"""What a dialect is made of. A dialect reads and writes one provider API, and has no policy."""

import json
from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass
from typing import Any, ClassVar

from gateway.wire import documents
from gateway.wire.documents import Json
from gateway.wire.events import Event, Hold, ProviderError
from gateway.wire.extents import Bytes
from gateway.wire.faults import Fault, FaultError, Reason, malformed
from gateway.wire.frames import Frame
from gateway.wire.large import CutError
from gateway.wire.offer import Framing, Offer
from gateway.wire.source import Source
from gateway.wire.texts import AnyText

# A reader remembers each choice, block or item, even where their bytes flow on and are not held.
MAX_ITEMS = 16_384

_LONGEST_ESCAPE = len(r"\ud83d\ude00")


class Reader:
    """Turns the frames of one response into events. Raises FaultError where it cannot read on."""

    inert: ClassVar[frozenset[str]] = frozenset()
    """Members whose values vary from frame to frame and never bear on an event."""
    usage_fields: ClassVar[tuple[str, str]] = ("input_tokens", "output_tokens")

    def __init__(self, offer: Offer) -> None:
        self.offer = offer
        self.plain = False
        """Whether the body is one JSON document."""
        self.usage: Json = {}
        self._frame = Frame(b"")
        self._source: Source | None = None

    def read(self, frame: Frame) -> list[Event]:
        data = frame.data
        if data is None:
            return []
        if data == b"[DONE]" and not frame.bare:
            return self.read_done()
        self._frame, self._source = frame, None
        try:
            document = self._load(data)
            if frame.bare:
                return self.read_bare(document)
            return self.read_document(document) if type(document) is dict else [Hold()]
        except RecursionError:
            raise FaultError(Reason.LIMIT_EXCEEDED, "a frame is nested too deeply to read") from None

    def read_document(self, document: Json) -> list[Event]:
        raise NotImplementedError

    def read_done(self) -> list[Event]:
        return [Hold()]

    def read_bare(self, document: Any) -> list[Event]:
        raise _stray_line()

    def heartbeat(self, shown: bytes) -> bytes:
        """An SSE heartbeat. `shown` ends with the last frame that the client has had, and may be empty."""
        raise NotImplementedError

    def refusal(self, fault: Fault, shown: bytes) -> list[bytes]:
        """The error frames that end an SSE stream. Each piece must reach the client in its own read."""
        raise NotImplementedError

    def token_usage(self) -> dict[str, int]:
        counts = zip(("input_tokens", "output_tokens"), map(self.usage.get, self.usage_fields), strict=True)
        return {name: count for name, count in counts if type(count) is int and 0 <= count < 2**63}

    def source(self, *path: str | int) -> AnyText:
        """The original text of a value in the present frame."""
        if self._source is None:
            self._source = Source(self._frame.data or b"")
        return self._source.at(*path)

    def arguments_at(self, value: Any, *path: str | int) -> AnyText:
        """Arguments as text, whether they came as text or as a value."""
        return value if isinstance(value, AnyText) else "" if value is None else self.source(*path)

    def _load(self, data: Bytes) -> Any:
        if len(data) > documents.MAX_CONTAINERS and (excess := documents.crowding(self._frame.raw)):
            raise FaultError(Reason.LIMIT_EXCEEDED, f"a frame has {excess}")
        try:
            return documents.load(data, self._doubt)
        except ValueError as error:
            if self._frame.last and _is_cut(error, data):
                raise FaultError(Reason.STREAM_INCOMPLETE, "the body ended inside a frame") from None
            if isinstance(error, UnicodeDecodeError):
                raise malformed("the response is not valid UTF-8") from None
            raise _stray_line() if self._frame.bare else malformed("a frame is not JSON") from None

    def _doubt(self, constant: str) -> float:
        self._frame.doubtful = True  # Python clients read NaN, and JavaScript ones drop the frame
        return float(constant)


def _stray_line() -> FaultError:
    return malformed("the body has a line that is no part of an event stream")


def _is_cut(error: ValueError, data: Bytes) -> bool:
    """Whether the JSON is broken only in its last token."""
    if isinstance(error, CutError):
        return True
    if isinstance(error, UnicodeDecodeError):
        return error.end == len(data)
    if not isinstance(error, json.JSONDecodeError) or error.msg.startswith("Extra"):
        return False
    return error.msg.startswith("Unterminated") or len(error.doc[error.pos :].rstrip()) < _LONGEST_ESCAPE


@dataclass(slots=True)
class Target:
    """Where a request goes, below its upstream."""

    path: str
    query: Mapping[str, str]

    @property
    def model(self) -> str:
        """The model, for the APIs that name it in the path."""
        _, named, rest = self.path.rpartition("/models/")
        return rest.partition(":")[0] if named else ""


@dataclass(frozen=True, slots=True)
class Dialect:
    name: str
    endpoint: str
    """A regular expression for the end of the paths to which it is POSTed, in lower case."""
    read_offer: Callable[[Json, Target], Offer]
    reader: type[Reader]
    error_body: Callable[[int, str, str], Json]
    """The provider's error JSON for a status, a code and a message."""
    with_note: Callable[[Json, str], Json]
    """A copy of a request, with a note to the model at the end of its conversation."""
    stored: str | None = None
    """Like `endpoint`, for paths from which a response is fetched with GET."""

    def load_offer(self, body: bytes, target: Target) -> Offer:
        """Raises ValueError or RecursionError for a body that is not a JSON object."""
        request = documents.load(body)
        if type(request) is not dict:
            raise ValueError("it is not an object")
        offer = self.read_offer(request, target)
        return offer if offer.is_exact else self.read_offer(documents.load_exact(body), target)


def stored_offer(target: Target) -> Offer:
    """The offer for a response that is fetched later: all of it must come from the response's echo."""
    streams = target.query.get("stream", "").lower() == "true"
    return Offer(complete=False, awaits_echo=True, framing=Framing.SSE if streams else Framing.BODY)


def check_count(tracked: Sized) -> None:
    if len(tracked) > MAX_ITEMS:
        raise FaultError(
            Reason.LIMIT_EXCEEDED, f"the response has over {MAX_ITEMS:,} choices, blocks or items"
        )


def provider_error(error: Any) -> ProviderError:
    message = error.get("message") if type(error) is dict else error
    return ProviderError(str(message) if isinstance(message, AnyText) else "")


def sse(payload: Json, event: str | None = None) -> bytes:
    name = f"event: {event}\n" if event else ""
    return f"{name}data: {json.dumps(payload, separators=(',', ':'), default=str)}\n\n".encode()
