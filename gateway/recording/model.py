"""A recording in memory. `schema.json` describes its manifest."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from gateway.dialects import DIALECTS, Dialect
from gateway.wire.documents import Json
from gateway.wire.offer import Framing, Kind, Offer, Tool

FORMAT = 1
MANIFEST = "recording.json"
BODY_FILES = ("response.sse", "response.json", "response.bin")
UNFINISHED_PREFIX = ".writing-"
"""A folder has this before its name until it is whole."""


class RecordingError(Exception):
    """A recording or its folder cannot be used. The message is one sentence that names the file."""


class Ending(StrEnum):
    """Why the recorded body stops where it does. All but the first leave it incomplete."""

    CLEAN = "clean"
    BROKEN = "broken"
    """The connection broke or stalled."""
    CANCELLED_EARLY = "cancelled_early"
    """The gateway hung up, being certain to refuse or unable to read on."""
    CLIENT_LEFT = "client_left"
    OVER_LIMIT = "over_limit"
    """The body went on past `max_held_bytes`."""


@dataclass(frozen=True, slots=True)
class Recording:
    """What an `on_capture` hook is given and `load` returns. It shares nothing with the gateway."""

    manifest: Json = field(repr=False)
    """The content of `recording.json`."""
    body: bytes = field(repr=False)
    """The upstream's exact bytes, after content decoding."""
    folder: Path | None = None
    """Where it was loaded from."""

    @property
    def decision(self) -> Json:
        """What was decided at the time, as it was logged."""
        decision: Json = self.manifest["decision"]
        return decision

    @property
    def status(self) -> int:
        """The upstream's HTTP status."""
        return int(self.manifest["response"]["status"])

    @property
    def ending(self) -> Ending:
        return Ending(self.manifest["response"]["ending"])

    @property
    def dialect(self) -> Dialect | None:
        return DIALECTS.get(self.manifest["dialect"])

    @property
    def offer(self) -> Offer | None:
        stored = self.manifest["offer"]
        return None if stored is None else _offer_from(stored)

    def reads(self) -> Iterator[tuple[float, bytes]]:
        """Each read as it came, with the seconds from the request to it."""
        response, start = self.manifest["response"], 0
        for milliseconds, size in zip(response["read_ms"], response["read_sizes"], strict=True):
            end = start + int(size)
            yield milliseconds / 1000, self.body[start:end]
            start = end


def offer_as_json(offer: Offer) -> Json:
    return {
        "tools": [
            {"name": tool.name, "kind": tool.kind.value, "namespace": tool.namespace, "schema": tool.schema}
            for tool in offer.tools
        ],
        "allowed": None if offer.allowed is None else sorted(offer.allowed),
        "output": offer.output,
        "complete": offer.complete,
        "awaits_echo": offer.awaits_echo,
        "model": offer.model,
        "framing": offer.framing.value,
    }


def _offer_from(stored: Json) -> Offer:
    return Offer(
        tools=tuple(
            Tool(tool["name"], tool["schema"], Kind(tool["kind"]), tool["namespace"])
            for tool in stored["tools"]
        ),
        allowed=None if stored["allowed"] is None else frozenset(stored["allowed"]),
        output=stored["output"],
        complete=stored["complete"],
        awaits_echo=stored["awaits_echo"],
        model=stored["model"],
        framing=Framing(stored["framing"]),
    )
