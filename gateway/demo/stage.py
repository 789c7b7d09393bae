"""The scripted model and the gateway in front of it, each on a free loopback port."""

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import aiohttp

from gateway.demo.client import CHAT, Received, ask, fetch
from gateway.demo.scenes import Scene
from gateway.server import Gateway, serving
from gateway.settings import load_settings
from gateway.testing import replies
from gateway.testing.replies import Reply
from gateway.testing.upstream import ScriptedUpstream

# A model takes time over each token, and that time is what a cancellation saves.
_SECONDS_PER_FRAME = 0.002
_CHARACTERS_PER_FRAME = 6


@dataclass(frozen=True)
class Comparison:
    direct: Received
    guarded: Received
    generated_bytes: int
    """How much the model had written when it finished, or found that the gateway had hung up."""


@dataclass(frozen=True)
class Stage:
    http: aiohttp.ClientSession
    model: ScriptedUpstream
    gateway: Gateway

    async def compare(self, scene: Scene) -> Comparison:
        self.model.queue.extend([scene.reply, scene.reply])
        direct = await ask(self.http, self.model.url)
        guarded = await ask(self.http, self.gateway.url)
        seen = self.model.requests[-1]
        await seen.ended.wait()
        frames = replies.frames(CHAT, scene.reply, _CHARACTERS_PER_FRAME)
        return Comparison(direct, guarded, sum(map(len, frames[: seen.chunks_sent])))

    async def send(self, dialect: str, reply: Reply) -> None:
        """One exchange through the gateway alone."""
        self.model.queue.append(reply)
        await fetch(self.http, self.gateway.url, dialect)


@asynccontextmanager
async def staged(flags: Mapping[str, Any]) -> AsyncIterator[Stage]:
    """`flags` are settings beyond the demo's own. The user's variables are not read."""
    os.environ["no_proxy"] = "*"  # the model is on loopback, where the user's proxy cannot reach it
    async with ScriptedUpstream(piece=_CHARACTERS_PER_FRAME, pause=_SECONDS_PER_FRAME) as model:
        own = {"upstream": model.url, "port": 0, "log_level": "error"}
        settings = load_settings(flags={**own, **flags}, environment={})
        async with serving(settings) as gateway, aiohttp.ClientSession() as http:
            yield Stage(http, model, gateway)
