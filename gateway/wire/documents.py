"""The JSON of frames and requests: fast where that is exact, exact everywhere else."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import orjson

from gateway.wire.extents import Bytes
from gateway.wire.faults import malformed
from gateway.wire.large import LargeDocument
from gateway.wire.texts import AnyText, LongText

Json = dict[str, Any]
Path = tuple[str | int, ...]

# A parser holds the GIL from start to end. Past this size, other streams would feel it.
MAX_ONE_GO_BYTES = 1024 * 1024

# Each list or object costs about 100 bytes however short its text, and freeing them cannot be interrupted.
MAX_CONTAINERS = 1_000_000


def load(data: Bytes, on_constant: Callable[[str], Any] | None = None) -> Any:
    """Parse as clients do, lone surrogates and NaN included. Integers past 64 bits may be rounded.

    In a large document, a long string comes as `LongText`.
    """
    if len(data) > MAX_ONE_GO_BYTES:
        return LargeDocument(data, partial(load, on_constant=on_constant), lazy=True).load()
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        return json.loads(str(data, "utf-8"), parse_constant=on_constant)


def load_exact(data: Bytes, *, lazy: bool = False) -> Any:
    """Raises ValueError for anything but JSON in UTF-8, and RecursionError past about 1,000 levels."""
    if len(data) > MAX_ONE_GO_BYTES:
        return LargeDocument(data, load_exact, lazy=lazy).load()
    return json.loads(str(data, "utf-8"))


def crowding(data: bytes, most_objects: int = MAX_CONTAINERS) -> str | None:
    """The limit on brackets that the text is over, if any. Those in strings count, to keep this quick."""
    for bracket, most in (("[", MAX_CONTAINERS), ("{", most_objects)):
        if len(data) > most and data.count(bracket.encode()) > most:
            return f"over {most:,} '{bracket}'"
    return None


def join_strings(insides: list[bytes]) -> str:
    """The text of some JSON strings, each given without its quotes."""
    return str(load(b'"%s"' % b"".join(insides)))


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


def as_payload(value: Any) -> AnyText:
    """A member of a frame that must be a string, or absent."""
    if type(value) is str or type(value) is LongText:
        return value
    if value is not None:
        raise malformed("a frame has something else where a string belongs")
    return ""


def as_text(value: Any) -> str:
    """The same, for one that is needed whole."""
    return value if type(value) is str else str(as_payload(value))
