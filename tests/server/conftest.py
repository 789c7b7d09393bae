import tempfile
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import pytest

from gateway.server import Gateway, serving
from gateway.settings import load_settings
from gateway.testing import replies
from gateway.testing.upstream import ScriptedUpstream
from tests.judging import TOOLS


@dataclass
class Rig:
    """A client, the gateway and an upstream, joined by real sockets."""

    http: aiohttp.ClientSession
    gateway: Gateway
    upstream: ScriptedUpstream
    decisions: list

    def post(self, dialect="openai-chat", *, tools=TOOLS, stream=True, output_schema=None, **options):
        path, request = replies.request(dialect, tools, stream=stream, output_schema=output_schema)
        return self.http.post(path, json=request, **options)

    async def ask(self, dialect="openai-chat", **options):
        async with self.post(dialect, **options) as response:
            return response, await response.read()


@pytest.fixture
async def rig():
    """Call it with the upstream's answers. `{upstream}` in `config` stands for the upstream's URL."""
    async with AsyncExitStack() as stack:

        async def start(*answers, config="", environment=None, root=True, base="", **options):
            upstream = await stack.enter_async_context(ScriptedUpstream(*answers, **options))
            file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "callgate.toml")
            file.write_text(config.replace("{upstream}", upstream.url))
            flags = {"port": 0, "providers": False, "upstream": upstream.url + base if root else None}
            defaults = {"limits.shutdown_grace_seconds": 0}
            settings = load_settings(file, flags, defaults=defaults, environment=environment or {})
            gateway = await stack.enter_async_context(serving(settings))
            decisions = []
            gateway.services.listeners.append(decisions.append)
            http = await stack.enter_async_context(aiohttp.ClientSession(gateway.url))
            return Rig(http, gateway, upstream, decisions)

        yield start
