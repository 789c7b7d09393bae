"""Choosing the framing. Clients ignore Content-Type, so the body's first byte decides."""

from gateway.wire.arrays import ArrayFramer
from gateway.wire.frames import WHITESPACE, BodyFramer, Framer
from gateway.wire.sse import SseFramer

_BY_FIRST_BYTE: dict[bytes, type[Framer]] = {b"{": BodyFramer, b"[": ArrayFramer}


def framer_for(data: bytes) -> Framer | None:
    """The framer for a body whose first bytes, whitespace aside, are `data`. None if that cannot tell."""
    first = data.lstrip(WHITESPACE)[:1]
    return _BY_FIRST_BYTE.get(first, SseFramer)() if first else None
