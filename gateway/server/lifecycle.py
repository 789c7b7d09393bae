"""Listening, and stopping without losing a stream that can still finish."""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from time import monotonic
from typing import Any, TypeVar

from aiohttp import web

from gateway.server.app import Gateway
from gateway.server.logs import library_logger
from gateway.settings import Settings, SettingsError

T = TypeVar("T")

_BACKLOG = 4096
_DESCRIPTORS = 65_536
_MAX_HEADER_BYTES = 64 * 1024
# Time for the refusals at the end of the grace period, and their recordings, to be written.
_LAST_WORDS_SECONDS = 2
_POLL_SECONDS = 0.02


class _Connection(web.RequestHandler):
    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        # aiohttp's own message quotes the malformed line, which may hold a key.
        return super().handle_error(
            request, status, exc, "callgate: invalid_request: the request is not valid HTTP"
        )


class _Server(web.Server):
    def __init__(self, gateway: Gateway) -> None:
        super().__init__(gateway.handle, handler_cancellation=True)
        self._logger = library_logger(gateway.services.log)

    def __call__(self) -> web.RequestHandler:
        return _Connection(
            self,
            loop=asyncio.get_running_loop(),
            logger=self._logger,
            access_log=None,  # type: ignore[arg-type]
            auto_decompress=False,
            max_line_size=_MAX_HEADER_BYTES,
            max_field_size=_MAX_HEADER_BYTES,
        )


@asynccontextmanager
async def serving(settings: Settings) -> AsyncIterator[Gateway]:
    """A gateway that listens for as long as the block runs. Raises SettingsError if it cannot."""
    gateway = Gateway(settings)
    runner = web.ServerRunner(_Server(gateway), shutdown_timeout=_POLL_SECONDS)
    await runner.setup()
    try:
        await _listen(runner, gateway)
        yield gateway
    finally:
        try:
            await drain(gateway)
        finally:
            await runner.cleanup()
            await gateway.services.transport.close()


def run_until_signalled(settings: Settings, on_ready: Callable[[Gateway], None]) -> None:
    """Serve until SIGTERM or Ctrl-C. A second signal ends the grace period."""

    async def serve() -> None:
        stopping = asyncio.Event()
        async with serving(settings) as gateway:

            def stop() -> None:
                if stopping.is_set():
                    gateway.grace_ends = 0
                stopping.set()

            on_signals(stop)
            on_ready(gateway)
            await stopping.wait()

    _claim_process()
    run(serve())


def _claim_process() -> None:
    """Settings that suit a process which does nothing but serve."""
    # A stream makes many short-lived objects, and by default every 700 of them start a collection.
    gc.freeze()
    gc.set_threshold(5_000, 2, 2)  # full collections stay frequent: evicted schemas are cycles
    if sys.platform != "win32":
        import resource

        # A stream takes two descriptors, and the usual soft limit is 1,024.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            wanted = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, _DESCRIPTORS)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def on_signals(callback: Callable[[], None]) -> None:
    """Have the running loop call this on SIGTERM and on Ctrl-C."""
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(callback))


def run(main: Coroutine[Any, Any, T]) -> T:
    """`asyncio.run`, on uvloop where it exists."""
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)


async def _listen(runner: web.ServerRunner, gateway: Gateway) -> None:
    host, port = gateway.settings.host, gateway.settings.port
    try:
        await web.TCPSite(runner, host, port, backlog=_BACKLOG).start()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or str(error)
        raise SettingsError(f"cannot listen on {host}:{port}: {cause.lower()}") from None
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    gateway.url = f"http://{f'[{reachable}]' if ':' in reachable else reachable}:{runner.addresses[0][1]}"


async def drain(gateway: Gateway) -> None:
    """The port stays open meanwhile, so that a probe sees readiness fail."""
    gateway.grace_ends = monotonic() + gateway.settings.limits.shutdown_grace_seconds
    if gateway.in_flight:
        message = "waiting for them to finish; a second signal refuses them now"
        gateway.services.log.warning("shutting_down", exchanges=gateway.in_flight, message=message)
    await _idle(gateway, lambda: gateway.grace_ends or 0)
    for exchange in gateway.exchanges:
        exchange.stop()
    gateway.services.extensions.cancel()
    last_moment = monotonic() + _LAST_WORDS_SECONDS
    await _idle(gateway, lambda: last_moment)


async def _idle(gateway: Gateway, deadline: Callable[[], float]) -> None:
    while (gateway.in_flight or gateway.services.background) and monotonic() < deadline():  # noqa: ASYNC110
        await asyncio.sleep(_POLL_SECONDS)
