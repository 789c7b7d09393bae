"""The original text of values in a valid document. Parsing loses duplicate keys and digits."""

from functools import partial

from gateway.wire.documents import load
from gateway.wire.extents import WINDOW_BYTES, Bytes, Extents, Span, decoded
from gateway.wire.texts import AnyText, LongText


class Source:
    def __init__(self, data: Bytes) -> None:
        self._data = data
        self._extents = Extents(data)
        self._members: dict[int, dict[str | int, Span]] = {}

    def at(self, *path: str | int) -> AnyText:
        start, end = self._extents.after_space(0), len(self._data)
        for step in path:
            if start not in self._members:
                self._members[start] = self._scan(start)
            start, end = self._members[start][step]
        if end - start <= WINDOW_BYTES:
            return str(self._data[start:end], "utf-8")
        return LongText(partial(decoded, memoryview(self._data)[start:end]), end - start)

    def _scan(self, start: int) -> dict[str | int, Span]:
        """The last of a duplicate key wins, as in every client."""
        return {
            str(load(self._data[key:end])) if end > key else index: value
            for index, ((key, end), value) in enumerate(self._extents.entries(start))
        }
