"""A provider on loopback that says what it is told to, in any dialect."""

import asyncio
import socket
import struct
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import orjson
from aiohttp import web

from gateway.testing import replies
from gateway.testing.replies import Reply

_DIALECT_BY_ENDING = {
    "/chat/completions": "openai-chat",
    "/responses": "openai-responses",
    "/messages": "anthropic",
    ":rawPredict": "anthropic",
    ":streamRawPredict": "anthropic",
    ":generateContent": "gemini",
    ":streamGenerateContent": "gemini",
}
_SSE = {"Content-Type": "text/event-stream"}
_JSON = {"Content-Type": "application/json"}
_MAX_REQUEST_BYTES = 256 * 2**20  # Above the gateway's limit, so that its own is the one met.


@dataclass(frozen=True)
class RawAnswer:
    """Exact bytes, one write a chunk, `pause` seconds apart. `reset` breaks the connection at the end."""

    chunks: Iterable[bytes] = ()
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=_SSE.copy)
    pause: float = 0
    reset: bool = False


@dataclass
class SeenRequest:
    """A request as it arrived, and how far its answer got. `ended` is set once that is final."""

    method: str
    path: str
    query: Mapping[str, str]
    headers: Mapping[str, str]
    body: bytes
    chunks_sent: int = 0
    hung_up: bool = False
    ended: asyncio.Event = field(default_factory=asyncio.Event, repr=False)

    @property
    def json(self) -> Any:
        return orjson.loads(self.body)

    @property
    def dialect(self) -> str:
        for ending, dialect in _DIALECT_BY_ENDING.items():
            if self.path.endswith(ending):
                return dialect
        raise ValueError(f"{self.path} is in no dialect, so only a RawAnswer can answer it")

    @property
    def streamed(self) -> bool:
        return self.path.endswith(":streamGenerateContent") or bool(self.json.get("stream"))

    def render(self, reply: Reply, *, piece: int = 4, pause: float = 0) -> RawAnswer:
        """`reply` in the dialect and form that this request asked for."""
        if not self.streamed:
            return RawAnswer([replies.body(self.dialect, reply)], headers=_JSON)
        json_array = self.dialect == "gemini" and self.query.get("alt") != "sse"
        chunks = replies.frames(self.dialect, reply, piece, json_array=json_array)
        return RawAnswer(chunks, headers=_JSON if json_array else _SSE, pause=pause)


Answer = Reply | RawAnswer
Responder = Callable[[SeenRequest], Answer]


class ScriptedUpstream:
    """Answers from `queue`, in order, and from `respond` when the queue is empty.

    async with ScriptedUpstream(Reply("Hello")) as upstream:
        client = AsyncOpenAI(base_url=f"{upstream.url}/v1", api_key="unused")

    `piece` and `pause` set the characters a frame and the seconds between frames of each `Reply`.
    """

    url: str

    def __init__(
        self, *answers: Answer, respond: Responder | None = None, piece: int = 4, pause: float = 0
    ) -> None:
        self.queue = deque(answers)
        self.respond = respond
        self.piece = piece
        self.pause = pause
        self.requests: list[SeenRequest] = []

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=_MAX_REQUEST_BYTES)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self._runner.cleanup()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        seen = SeenRequest(request.method, request.path, request.query, request.headers, await request.read())
        self.requests.append(seen)
        answer = self._next_answer(seen)
        response = web.StreamResponse(status=answer.status, headers=answer.headers)
        try:
            await response.prepare(request)
            await _send(answer, response, seen)
            await (_reset(request) if answer.reset else response.write_eof())
        except ConnectionError:
            seen.hung_up = True
        except asyncio.CancelledError:
            seen.hung_up = True
            raise
        finally:
            seen.ended.set()
        return response

    def _next_answer(self, seen: SeenRequest) -> RawAnswer:
        answer = self.queue.popleft() if self.queue else (self.respond or _script_is_over)(seen)
        if isinstance(answer, RawAnswer):
            return answer
        return seen.render(answer, piece=self.piece, pause=self.pause)


def _script_is_over(seen: SeenRequest) -> RawAnswer:
    # 400, because SDKs would retry a 500 and hide the cause behind a delay.
    error = {"message": f"The scripted upstream has no answer left for {seen.path}."}
    return RawAnswer([orjson.dumps({"error": error})], status=400, headers=_JSON)


async def _send(answer: RawAnswer, response: web.StreamResponse, seen: SeenRequest) -> None:
    for chunk in answer.chunks:
        if seen.chunks_sent:
            await asyncio.sleep(answer.pause)  # Even at 0 this lets a hang-up be noticed.
        await response.write(chunk)
        seen.chunks_sent += 1


async def _reset(request: web.Request) -> None:
    await asyncio.sleep(0.05)  # A reset discards whatever the peer has not read yet.
    if transport := request.transport:
        no_linger = struct.pack("ii", 1, 0)
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
        transport.abort()
