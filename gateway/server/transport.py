"""Where answers come from: the network, or recordings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from multidict import CIMultiDict

from gateway.dialects import Target
from gateway.server.routing import Route


@dataclass(slots=True)
class Outbound:
    """A request on its way upstream."""

    route: Route
    method: str
    target: Target
    query: str
    headers: CIMultiDict[str]
    body: bytes
    plain_body: bytes
    """`body`, decompressed."""


class Answer(Protocol):
    status: int
    headers: Mapping[str, str]

    async def read(self) -> bytes:
        """The next decoded bytes, or none at a proper end. Raises FaultError if the body breaks off."""

    def at_end(self) -> bool:
        """Whether the body is known to have ended properly, and has all been read."""

    def close(self) -> None:
        """Before the end of the body, this stops the generation."""


class Transport(Protocol):
    async def send(self, outbound: Outbound) -> Answer:
        """Raises FaultError, or RejectedError for a request that cannot be answered."""

    async def close(self) -> None: ...
