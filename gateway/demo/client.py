"""A client that puts a streamed Chat Completions reply together as an SDK does."""

from dataclasses import dataclass, field
from typing import Any

import aiohttp
import orjson

from gateway.demo.scenes import TOOLS
from gateway.testing import replies
from gateway.testing.replies.script import MODEL

CHAT = "openai-chat"


@dataclass
class ReceivedCall:
    name: str = ""
    arguments: str = ""


@dataclass
class Received:
    status: int
    body: bytes
    text: str = ""
    calls: dict[int, ReceivedCall] = field(default_factory=dict)
    error: str | None = None

    def add(self, chunk: dict[str, Any]) -> None:
        if "error" in chunk:
            self.error = chunk["error"]["message"]
        for choice in chunk.get("choices", ()):
            self.text += choice["delta"].get("content") or ""
            for fragment in choice["delta"].get("tool_calls", ()):
                call = self.calls.setdefault(fragment["index"], ReceivedCall())
                call.name += fragment["function"].get("name", "")
                call.arguments += fragment["function"]["arguments"]


async def fetch(http: aiohttp.ClientSession, origin: str, dialect: str) -> Received:
    """The response as bytes, with nothing read out of them."""
    path, request = replies.request(dialect, TOOLS)
    path = path.replace(MODEL, model := f"scripted-{dialect}")
    request |= {"model": model} if "model" in request else {}
    async with http.post(origin + path, json=request) as response:
        return Received(response.status, await response.read())


async def ask(http: aiohttp.ClientSession, origin: str) -> Received:
    received = await fetch(http, origin, CHAT)
    documents = [received.body] if received.status != 200 else received.body.split(b"data: ")
    for document in documents:
        if document.startswith(b"{"):
            received.add(orjson.loads(document))
    return received
