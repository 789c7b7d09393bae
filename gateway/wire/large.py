"""Parsing a large document in short steps, between which other threads can run."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from gateway.wire.extents import WINDOW_BYTES, Bytes, Extents
from gateway.wire.texts import LongText

_CLOSERS = {b"[": b"]", b"{": b"}"}
_LIKENESS_BYTES = len(', {"role"')


class CutError(ValueError):
    """The text ends before its JSON does."""


class LargeDocument:
    """Hands `parse` every byte but the punctuation around the few values that fit no window."""

    def __init__(self, data: Bytes, parse: Callable[[bytes], Any], *, lazy: bool) -> None:
        self._data = data
        self._extents = Extents(data)
        self._parse = parse
        self._lazy = lazy
        self._may_guess = True

    def load(self) -> Any:
        value, end = self._value(0)
        if end < len(self._data):
            raise self._error(end)
        return value

    def _value(self, at: int) -> tuple[Any, int]:
        """The value there, and where the next token is. It recurses once a level, as `json` does."""
        extents = self._extents
        at = extents.after_space(at)
        opener = extents.mark(at)
        if opener not in _CLOSERS:
            value, at = self._string(at) if opener == b'"' else self._scalar(at)
            return value, extents.after_space(at)
        closer, container = _CLOSERS[opener], self._parse(opener + _CLOSERS[opener])
        mark, at = b",", at + 1
        while mark == b",":
            at = extents.after_space(self._take_alike(container, at) if opener == b"[" and container else at)
            end = extents.after_members(at) - 1
            if end > at or (end == at and not container and extents.mark(at) == closer):
                part = self._part(opener, at, end, closer)
            elif opener == b"[":
                item, end = self._value(at)
                part = [item]
            else:
                key, at = self._key(at)
                item, end = self._value(at)
                part = {key: item}
            (container.extend if opener == b"[" else container.update)(part)
            mark, at = extents.mark(end), end + 1
        if mark != closer:
            raise self._error(at - 1)
        return container, extents.after_space(at)

    def _take_alike(self, items: list[Any], at: int) -> int:
        """Items mostly open alike, so the end of a windowful is guessed. Only a right guess parses."""
        while self._may_guess:
            window = bytes(self._data[at - 1 : at + WINDOW_BYTES])
            end = at - 1 + window.rfind(window[:_LIKENESS_BYTES], _LIKENESS_BYTES)
            if end < at:
                break
            try:
                part = self._part(b"[", at, end, b"]")
            except ValueError:
                part = []
            self._may_guess = bool(part)
            items += part
            at = end + 1 if part else at
        return at

    def _key(self, at: int) -> tuple[str, int]:
        if self._extents.mark(at) != b'"':
            raise self._error(at)
        key, at = self._value(at)
        if self._extents.mark(at) != b":":
            raise self._error(at)
        return str(key), at + 1

    def _scalar(self, at: int) -> tuple[Any, int]:
        if self._extents.mark(at) in b",:]}":
            raise self._error(at)
        end = self._extents.after_value(at)
        if end == len(self._data) and self._extents.after_space(0) < at:
            raise self._error(end)
        return self._part(b"", at, end, b""), end

    def _string(self, at: int) -> tuple[Any, int]:
        cuts = self._extents.string_cuts(at)
        if cuts[-1] == len(self._data):
            raise self._error(cuts[-1])

        def pieces() -> Iterator[str]:
            return (self._part(b'"', start, end, b'"') for start, end in pairwise(cuts))

        text = LongText(pieces, cuts[-1] - cuts[0])
        if not self._lazy or len(cuts) == 2:
            return str(text), cuts[-1] + 1
        for _ in text:  # a fault must show now, though nobody may ever read the text
            pass
        return text, cuts[-1] + 1

    def _part(self, opener: bytes, start: int, end: int, closer: bytes) -> Any:
        try:
            return self._parse(b"".join((opener, self._data[start:end], closer)))
        except UnicodeDecodeError:
            raise
        except ValueError:
            raise ValueError(f"it is malformed between bytes {start:,} and {end:,}") from None

    def _error(self, at: int) -> ValueError:
        if at >= len(self._data):
            return CutError("it ends too soon")
        return ValueError(f"it is malformed at byte {at:,}")
