"""The operator's own code: loading it, and calling it so that it can hold up nothing else."""

import asyncio
import inspect
import pkgutil
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from gateway.settings import Settings, SettingsError

# A thread cannot be stopped, so functions that never return must not pile up without end.
MAX_THREADS = 512


class ExtensionError(Exception):
    """The message completes a sentence about the function. `__cause__` is what it raised, if it did."""


class Extensions:
    def __init__(self, settings: Settings) -> None:
        policies = [upstream.policy for upstream in settings.upstreams.values()]
        names = {
            name
            for each in policies
            for name in (*each.validators, each.on_decision, each.on_capture)
            if name
        }
        if names:
            folders = [settings.config_file.parent] if settings.config_file else []
            sys.path += [str(folder.resolve()) for folder in (*folders, Path())]
        self._functions = {name: _load(name) for name in names}
        self._threads = threading.Semaphore(MAX_THREADS)
        self._running: set[asyncio.Task[Any]] = set()

    def cancel(self) -> None:
        """Give up on every call that is running."""
        for task in self._running:
            task.cancel()

    async def call(self, name: str, argument: Any, seconds: float) -> Any:
        task = asyncio.create_task(self._invoke(self._functions[name], argument))
        self._running.add(task)
        try:
            # Unlike a timeout, this does not wait for a function that ignores its cancellation.
            await asyncio.wait([task], timeout=seconds)
        finally:
            self._running.discard(task)
            overran = task.cancel()
        if overran:
            raise ExtensionError(f"took over {seconds:g} s")
        if task.cancelled():
            raise ExtensionError("was cancelled")
        result, error = task.result()
        if error is not None:
            raise ExtensionError(f"raised {type(error).__name__}") from error
        return result

    async def _invoke(
        self, function: Callable[[Any], Any], argument: Any
    ) -> tuple[Any, BaseException | None]:
        try:
            is_async = inspect.iscoroutinefunction(function)
            result = function(argument) if is_async else await self._in_thread(function, argument)
            return (await result if inspect.isawaitable(result) else result), None
        except (Exception, SystemExit) as error:
            return None, error

    def _in_thread(self, function: Callable[[Any], Any], argument: Any) -> asyncio.Future[Any]:
        """A thread of its own: in a pool, slow functions would delay the others, and the shutdown."""
        if not self._threads.acquire(blocking=False):
            raise RuntimeError(f"{MAX_THREADS} calls are still running")
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()

        def run() -> None:
            try:
                future.set_result(function(argument))
            except StopIteration as error:  # which an asyncio future cannot carry
                future.set_exception(RuntimeError().with_traceback(error.__traceback__))
            except BaseException as error:
                future.set_exception(error)
            finally:
                self._threads.release()

        threading.Thread(target=run, daemon=True).start()
        return asyncio.wrap_future(future)


def _load(name: str) -> Callable[[Any], Any]:
    if ":" not in name:
        raise SettingsError(f"'{name}' must be written as module:function")
    try:
        function: Callable[[Any], Any] = pkgutil.resolve_name(name)
    except Exception as error:
        raise SettingsError(f"cannot load {name}: {type(error).__name__}: {error}") from None
    if not callable(function):
        raise SettingsError(f"{name} is not a function")
    return function
