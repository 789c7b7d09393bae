"""The latest decisions, in memory."""

import secrets
from collections import deque
from dataclasses import replace
from itertools import islice
from pathlib import Path
from time import time

from gateway.guard import Decision
from gateway.server.inspector.entries import Entry

CAPACITY = 1000


class History:
    def __init__(self, recordings: Path | None) -> None:
        self._recordings = recordings
        self._newest_first: deque[tuple[float, Decision]] = deque(maxlen=CAPACITY)
        self._added = 0
        self._run = secrets.token_hex(4)

    def add(self, decision: Decision) -> None:
        if decision.fault is not None and decision.fault.quote:
            # It may repeat arguments, and it is the one part of a decision with no limit on its size.
            decision = replace(decision, fault=replace(decision.fault, quote=None))
        self._newest_first.appendleft((time(), decision))
        self._added += 1

    @property
    def cursor(self) -> str:
        """Stands for all that has been added. It names this run, so that a page can tell a restart."""
        return f"{self._added}-{self._run}"

    def knows(self, cursor: str) -> bool:
        return self._position(cursor) is not None

    def since(self, cursor: str) -> list[Entry]:
        """Newest first. A cursor that is not of this run gets them all."""
        news = self._added - (self._position(cursor) or 0)
        return [self._entry(*each) for each in islice(self._newest_first, news)]

    def find(self, key: str) -> Entry | None:
        return next((self._entry(at, each) for at, each in self._newest_first if _key(each) == key), None)

    def _position(self, cursor: str) -> int | None:
        try:
            position = int(cursor.removesuffix(f"-{self._run}"))
        except ValueError:
            return None
        return position if 0 <= position <= self._added else None

    def _entry(self, at: float, decision: Decision) -> Entry:
        folder = self._recordings / decision.recording if self._recordings and decision.recording else None
        reasons = tuple(call.reason for call in decision.calls)
        return Entry(_key(decision), at, decision.as_json(), folder, reasons)


def _key(decision: Decision) -> str:
    return f"{decision.id}-{decision.attempt}"
