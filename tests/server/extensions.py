"""Validators and hooks, as an operator would write them."""

import asyncio
import sys
import threading
from contextlib import suppress

seen = []
release = threading.Event()


def remember(argument):
    seen.append(argument)


def reject(calls):
    return f"{len(calls)} notes are too many"


async def reject_later(calls):
    await asyncio.sleep(0)
    return False


def fill_in(calls):
    calls[0].arguments.setdefault("mode", "apply")


def coerce(calls):
    calls[0].arguments["count"] = 1.0


def strip(calls):
    calls.pop()


def rewrite(calls):
    return calls


def fail(argument):
    raise ValueError(argument)


def leave(calls):
    sys.exit(1)


def block(calls):
    seen.append(calls)
    release.wait(60)


async def ignore_cancellation(calls):
    while not release.is_set():
        with suppress(asyncio.CancelledError):
            await asyncio.sleep(0.01)
