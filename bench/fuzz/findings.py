"""Telling one failure from another, and shrinking the input that shows it."""

import re
import signal
import time
import traceback
from collections.abc import Callable
from pathlib import Path

# CPU time, so that a busy machine is not taken for a hang. A check takes some milliseconds.
HANG_SECONDS = 5
SHRINK_SECONDS = 10

Check = Callable[[bytes], None]


class Hang(BaseException):
    """Not an Exception, which the guard would catch."""


def failure(check: Check, data: bytes) -> str | None:
    """A name for the way in which `data` fails the check, if it does."""
    signal.signal(signal.SIGPROF, _interrupt)
    signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
    try:
        check(data)
    except Hang:
        return "hang"
    except BaseException as error:  # a panic in Rust is no Exception either
        if isinstance(error, KeyboardInterrupt):
            raise
        place = traceback.extract_tb(error.__traceback__)[-1]
        if place.name == "_expect_same":
            return re.sub(r"\W+", "-", error.args[0]).strip("-")
        return f"{type(error).__name__}-in-{Path(place.filename).stem}-{place.name.strip('<>')}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return None


def shrink(check: Check, data: bytes, name: str) -> bytes:
    """Drop lines, then members, then bytes, for as long as the failure stays the same."""
    deadline = time.process_time() + SHRINK_SECONDS
    for unit in (rb"[^\n]*\n+|.+", rb"[,{\[]?[^,{}\[\]]+|.", rb"."):
        parts = re.findall(unit, data, re.DOTALL)
        for size in (16, 8, 4, 3, 2, 1):
            for start in reversed(range(len(parts))):
                fewer = parts[:start] + parts[start + size :]
                if time.process_time() < deadline and failure(check, b"".join(fewer)) == name:
                    parts = fewer
        data = b"".join(parts)
    return data


def _interrupt(*_: object) -> None:
    raise Hang
