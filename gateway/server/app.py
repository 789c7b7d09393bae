"""The request handler: admission, the gateway's own endpoints, and handing a request to an exchange."""

import asyncio
from functools import lru_cache, partial

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from gateway.dialects import Target, dialect_for
from gateway.server.access import Access, cors_headers
from gateway.server.bodies import decompressed, read_body
from gateway.server.budget import Lease
from gateway.server.client import Client
from gateway.server.errors import RETRY_SOON, RejectedError, error_response
from gateway.server.exchange import Exchange
from gateway.server.headers import request_headers, request_query
from gateway.server.inspector import Inspector
from gateway.server.logs import described
from gateway.server.metrics import Metrics
from gateway.server.requests import read_request
from gateway.server.routing import base_url, find_route
from gateway.server.services import Services
from gateway.server.transport import Outbound
from gateway.settings import Settings
from gateway.wire.faults import Reason

OWN_PREFIX = "/_callgate"

# A larger request is read in a thread, from which it yields to the other streams.
_INLINE_REQUEST_BYTES = 1024 * 1024


class Gateway:
    def __init__(self, settings: Settings) -> None:
        """Needs a running event loop. Raises SettingsError."""
        self.settings = settings
        self.services = services = Services(settings)
        self.url = ""
        """Where it listens, once it does."""
        self.grace_ends: float | None = None
        """Set once it is shutting down."""
        self.exchanges: set[Exchange] = set()
        self.in_flight = 0
        self._access = Access(settings)
        self._find_route = lru_cache(maxsize=128)(partial(find_route, settings.upstreams))
        self._metrics = Metrics(
            streams=lambda: len(self.exchanges),
            held_bytes=lambda: services.budget.used,
            tasks=lambda: len(asyncio.all_tasks()),
        )
        services.listeners.append(self._metrics.count)
        self._inspector = Inspector(services) if settings.inspector else None

    @property
    def draining(self) -> bool:
        return self.grace_ends is not None

    @property
    def base_urls(self) -> dict[str, str]:
        """For each upstream, what an SDK should be given."""
        return {name: base_url(self.url, upstream) for name, upstream in self.settings.upstreams.items()}

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        path = request.rel_url.raw_path
        client = Client(request, {})
        try:
            if path == OWN_PREFIX or path.startswith(OWN_PREFIX + "/"):
                return await self._own(request, path.removeprefix(OWN_PREFIX))
            await self._proxy(request, client)
        except RejectedError as error:
            return self._rejection(request, client, error)
        except Exception as error:
            self.services.log.error("internal_error", **described(error))
            if client.response is None:
                return self._rejection(
                    request, client, RejectedError(500, Reason.INTERNAL_ERROR, "the gateway failed")
                )
            client.abort()
        return web.Response() if client.response is None else client.response

    async def _own(self, request: web.BaseRequest, name: str) -> web.StreamResponse:
        if name in ("/health", "/ready"):
            is_up = name == "/health" or not self.draining
            return web.json_response({"status": "ok" if is_up else "draining"}, status=200 if is_up else 503)
        self._access.check_source(request, is_own_page=True)
        self._access.check_token(request, is_own_page=True)
        if name == "/metrics":
            return web.Response(
                body=generate_latest(self._metrics.registry), headers={"Content-Type": CONTENT_TYPE_LATEST}
            )
        if self._inspector and (page := await self._inspector.answer(request, name)) is not None:
            return page
        raise RejectedError(404, "not_found", "the gateway has no such page")

    async def _proxy(self, request: web.BaseRequest, client: Client) -> None:
        self._access.check_source(request, is_own_page=False)
        client.own_headers.update(cors_headers(request))
        if request.method == "OPTIONS" and client.own_headers:
            return await client.answer(web.Response(status=204))  # a preflight carries no token
        self._access.check_token(request, is_own_page=False)
        if request.headers.get("Upgrade", "").lower() == "websocket":
            raise RejectedError(426, Reason.UNSUPPORTED_ENDPOINT, "WebSockets are not guarded: use HTTP")
        if self.draining:
            raise RejectedError(503, "shutting_down", "the gateway is shutting down", RETRY_SOON)
        lease, exchange = Lease(self.services.budget), None
        self.in_flight += 1
        try:
            exchange = await self._open(request, client, lease)
            self.exchanges.add(exchange)
            await exchange.run()
        finally:
            self.in_flight -= 1
            if exchange is not None:
                self.exchanges.discard(exchange)
            lease.resize(0)

    async def _open(self, request: web.BaseRequest, client: Client, lease: Lease) -> Exchange:
        limits, method = self.settings.limits, request.method
        route = self._find_route(method, request.rel_url.raw_path)
        body = plain = await read_body(request, limits, lease)
        encoding = request.headers.get("Content-Encoding", "identity").lower()
        if body and encoding != "identity":
            plain = await asyncio.to_thread(decompressed, body, encoding, limits)
            lease.resize(len(body) + len(plain))
        target = Target(route.path, request.query)
        if len(plain) > _INLINE_REQUEST_BYTES:
            reading = await asyncio.to_thread(read_request, route, method, target, plain)
        else:
            reading = read_request(route, method, target, plain)
        query, headers = (
            request_query(request, route, self._access),
            request_headers(request, route, self._access),
        )
        outbound = Outbound(route, method, target, query, headers, body, plain)
        return Exchange(self.services, client, lease, outbound, reading)

    def _rejection(self, request: web.BaseRequest, client: Client, error: RejectedError) -> web.Response:
        self.services.log.warning("rejected", status=error.status, code=str(error.code), message=str(error))
        self._metrics.rejections(error.code).inc()
        dialect = dialect_for(request.method, request.path)
        response = error_response(
            dialect, error.status, error.code, str(error), {**client.own_headers, **error.headers}
        )
        if self.draining:
            response.force_close()
        return response
