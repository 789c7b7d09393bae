"""The JSON of frames and requests: fast where that is exact, exact everywhere else."""

import json
import re
from collections.abc import Callable
from typing import Any

import orjson

from gateway.wire.faults import malformed

Json = dict[str, Any]
Path = tuple[str | int, ...]

# orjson holds the GIL from start to end. Past this size, other streams would feel it.
MAX_ONE_GO_BYTES = 2 * 1024 * 1024

# Each list or object costs about 100 bytes however short its text, and a run of lists cannot be interrupted.
MAX_CONTAINERS = 1_000_000

_DECODER = json.JSONDecoder(parse_int=str)
_SPACE = re.compile(r"[ \t\r\n]*")


def _unchanged(value: Any) -> Any:
    return value


def _interruptible(on_constant: Callable[[str], Any] | None) -> json.JSONDecoder:
    # Each hook is Python code, and so a point at which another thread may take the GIL.
    return json.JSONDecoder(
        object_hook=_unchanged,
        parse_int=lambda digits: int(digits),
        parse_float=lambda digits: float(digits),
        parse_constant=on_constant,
    )


def load(data: bytes, on_constant: Callable[[str], Any] | None = None) -> Any:
    """Parse as clients do, lone surrogates and NaN included. Integers past 64 bits may be rounded."""
    if len(data) <= MAX_ONE_GO_BYTES:
        try:
            return orjson.loads(data)
        except orjson.JSONDecodeError:
            pass
    return load_exact(data, on_constant)


def load_exact(data: bytes, on_constant: Callable[[str], Any] | None = None) -> Any:
    """Raises ValueError for anything but JSON in UTF-8, and RecursionError past about 1,000 levels."""
    return _interruptible(on_constant).decode(data.decode())


def crowding(data: bytes, most_objects: int = MAX_CONTAINERS) -> str | None:
    """The limit on brackets that the text is over, if any. Those in strings count, to keep this quick."""
    for bracket, most in (("[", MAX_CONTAINERS), ("{", most_objects)):
        if len(data) > most and data.count(bracket.encode()) > most:
            return f"over {most:,} '{bracket}'"
    return None


def join_pieces(pieces: list[str]) -> str:
    """Streamed text as one string. A surrogate pair may have been split between two pieces."""
    text = "".join(pieces)
    if len(pieces) == 1 or text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def join_strings(insides: list[bytes]) -> str:
    """The text of some JSON strings, each given without its quotes."""
    text: str = load(b'"%s"' % b"".join(insides))
    return text


def as_object(value: Any) -> Json:
    """A member of a frame that must be an object, or absent."""
    if type(value) is dict:
        return value
    if value:
        raise malformed("a frame has something else where an object belongs")
    return {}


def as_objects(value: Any) -> list[Json]:
    """A member of a frame that must be a list of objects, or absent."""
    if type(value) is not list:
        if value:
            raise malformed("a frame has something else where a list belongs")
        return []
    for each in value:
        if type(each) is not dict:
            return [as_object(each) for each in value]
    return value


def as_text(value: Any) -> str:
    """A member of a frame that must be a string, or absent."""
    if type(value) is str:
        return value
    if value is not None:
        raise malformed("a frame has something else where a string belongs")
    return ""


class Source:
    """Finds the original text of values in a valid document. Parsing loses duplicate keys and digits."""

    def __init__(self, data: bytes) -> None:
        self._text = data.decode()
        self._skip = (_interruptible(None) if len(data) > MAX_ONE_GO_BYTES else _DECODER).raw_decode
        self._members: dict[int, dict[str | int, tuple[int, int]]] = {}

    def at(self, *path: str | int) -> str:
        start, end = self._after_space(0), len(self._text)
        for step in path:
            if start not in self._members:
                self._members[start] = self._scan(start)
            start, end = self._members[start][step]
        return self._text[start:end]

    def _scan(self, start: int) -> dict[str | int, tuple[int, int]]:
        spans: dict[str | int, tuple[int, int]] = {}
        text, position = self._text, start
        while text[position] not in "]}":
            position = self._after_space(position + 1)
            key: str | int = len(spans)
            if text[start] == "{":
                key, position = self._skip(text, position)
                position = self._after_space(self._after_space(position) + 1)
            end = self._skip(text, position)[1]
            spans[key] = position, end  # the last of a duplicate key wins, as in every client
            position = self._after_space(end)
        return spans

    def _after_space(self, position: int) -> int:
        space = _SPACE.match(self._text, position)
        assert space is not None
        return space.end()
