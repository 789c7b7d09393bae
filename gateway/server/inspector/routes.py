"""The inspector's addresses: its files, and the JSON that they fetch."""

import asyncio
import json
from importlib.resources import files
from time import time
from typing import TYPE_CHECKING

from aiohttp import web

from gateway.server.errors import RejectedError
from gateway.server.inspector.entries import Entry
from gateway.server.inspector.history import CAPACITY, History
from gateway.server.routing import base_url
from gateway.server.services import Services
from gateway.wire.documents import Json

if TYPE_CHECKING:
    from gateway.server.inspector.shelf import Shelf

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


class Inspector:
    def __init__(self, services: Services) -> None:
        self._settings = services.settings
        self._history = History(self._settings.record.directory)
        self._shelf: asyncio.Future[Shelf] | None = None
        services.listeners.append(self._history.add)

    async def answer(self, request: web.BaseRequest, name: str) -> web.Response | None:
        """For a request that has been admitted. `name` is its path below /_callgate. None if no such page."""
        if request.method not in ("GET", "HEAD"):
            return None
        match name.split("/")[1:]:
            case []:
                return web.Response(status=307, headers={"Location": "_callgate/"})
            case [file]:
                return await asyncio.to_thread(_static, file or "index.html")
            case ["api", "exchanges"]:
                return _json(self._news(request.query.get("after", "")))
            case ["api", "exchanges", key]:
                return await self._detail(self._history.find(key), f"the last {CAPACITY:,} since start-up")
            case ["api", "recordings"] if self._settings.replay.directory:
                shelf = await self._recordings()
                return await asyncio.to_thread(_json, {"rows": shelf.rows, "problems": shelf.problems})
            case ["api", "recordings", key] if self._settings.replay.directory:
                return await self._detail((await self._recordings()).entries.get(key), "the recordings")
        return None

    def _news(self, cursor: str) -> Json:
        """`about` comes with a page's first answer, and again if the gateway has been restarted."""
        return {
            "about": None if self._history.knows(cursor) else self._about(),
            "rows": [entry.row() for entry in self._history.since(cursor)],
            "cursor": self._history.cursor,
            "now": time(),
        }

    def _about(self) -> Json:
        settings = self._settings
        return {
            "base_paths": {name: base_url("", each) for name, each in settings.upstreams.items()},
            "capacity": CAPACITY,
            "record_mode": settings.record.directory and settings.record.mode,
            "replaying": settings.replay.directory is not None,
        }

    async def _detail(self, entry: Entry | None, among: str) -> web.Response:
        if entry is None:
            raise RejectedError(404, "not_found", f"that exchange is not among {among}")
        return await asyncio.to_thread(lambda: _json(entry.detail(self._settings)))

    async def _recordings(self) -> "Shelf":
        """Read once, as the recorded upstream reads them once."""
        from gateway.server.inspector.shelf import read_shelf

        assert self._settings.replay.directory is not None
        if self._shelf is None:
            self._shelf = asyncio.create_task(asyncio.to_thread(read_shelf, self._settings.replay.directory))
        return await asyncio.shield(self._shelf)


def _static(name: str) -> web.Response | None:
    # The name is only ever compared, never joined to a path.
    content_type = _TYPES.get(name.rpartition(".")[2])
    for file in files(__package__).joinpath("static").iterdir():
        if file.name == name and content_type:
            return _response(file.read_bytes(), content_type)
    return None


def _json(value: Json) -> web.Response:
    return _response(json.dumps(value).encode(), "application/json")


def _response(body: bytes, content_type: str) -> web.Response:
    return web.Response(body=body, content_type=content_type, charset="utf-8", headers=_HEADERS)
