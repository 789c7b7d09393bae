"""The response to the client. Its headers go out with the first bytes, so the status stays open till then."""

from collections.abc import Iterable
from time import monotonic

from aiohttp import web
from multidict import CIMultiDict

# A client that is only slow finishes a write of this size now and then. One that has stalled does not.
_WRITE_BYTES = 256 * 1024


class Client:
    def __init__(self, request: web.BaseRequest, own_headers: dict[str, str]) -> None:
        self.own_headers = own_headers
        self.response: web.StreamResponse | None = None
        self.wrote_at = monotonic()
        self.writing = False
        self._request = request
        self._status = 0
        self._headers: CIMultiDict[str] = CIMultiDict()

    @property
    def status(self) -> int | None:
        """The status that has been sent, if any."""
        return None if self.response is None else self.response.status

    def plan(self, status: int, headers: CIMultiDict[str]) -> None:
        """The status and headers to send, unless others have gone already or a refusal comes first."""
        self._status, self._headers = status, headers

    async def send(self, data: bytes) -> None:
        if len(data) <= _WRITE_BYTES:
            return await self.send_at_once(data)
        view = memoryview(data)
        for start in range(0, len(data), _WRITE_BYTES):
            await self.send_at_once(view[start : start + _WRITE_BYTES])
        return None

    async def send_at_once(self, data: bytes | memoryview) -> None:
        """The data is in line before anything else can run, so a heartbeat never splits a frame."""
        self.wrote_at, self.writing = monotonic(), True
        try:
            response = self.response
            if response is None:
                response = await self._begin(web.StreamResponse(status=self._status, headers=self._headers))
            await response.write(data)
        finally:
            self.writing = False

    async def end(self, pieces: Iterable[bytes] = (), size: int = 0) -> None:
        """Send the rest, which is `size` bytes. A short one goes in one write with whatever else is due."""
        if size > _WRITE_BYTES:
            for piece in pieces:
                await self.send(piece)
            pieces = ()
        rest = b"".join(pieces)
        if self.response is None:
            await self.answer(web.Response(status=self._status, headers=self._headers, body=rest))
        else:
            await self._finish(self.response, rest)

    async def answer(self, response: web.Response) -> None:
        await self._finish(await self._begin(response), b"")

    def abort(self) -> None:
        """Break the connection, so that the client cannot take what it has for a whole response."""
        if transport := self._request.transport:
            (transport.abort if self.writing else transport.close)()

    async def _begin(self, response: web.StreamResponse) -> web.StreamResponse:
        self.response = response
        response.headers.update(self.own_headers)
        await response.prepare(self._request)
        return response

    async def _finish(self, response: web.StreamResponse, rest: bytes) -> None:
        self.wrote_at, self.writing = monotonic(), True
        await response.write_eof(rest)
        self.writing = False
