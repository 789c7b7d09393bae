"""Compile a schema once, and keep it in a cache that is bounded in entries and in bytes."""

import json
import threading
from collections import OrderedDict
from decimal import Decimal
from functools import partial
from typing import Any

import orjson

from .drafts import under_first_valid_draft
from .errors import SchemaError, SchemaLimitError
from .graph import Graph
from .judge import Fault, Judge
from .library import Library
from .values import EXACT_FLOATS, measure, text_size
from .weights import weigh

MAX_SCHEMA_BYTES = 2 << 20
MAX_SCHEMA_VALUES = 100_000
MAX_SCHEMA_DEPTH = 200

MAX_CACHED_SCHEMAS = 1024
MAX_CACHED_BYTES = 64 << 20

_TOO_DEEP = f"the schema is nested more than {MAX_SCHEMA_DEPTH} levels deep"


class CompiledSchema:
    """A schema ready to judge values. Get one from `compile_schema`; threads can share it."""

    def __init__(self, text: bytes) -> None:
        schema = _load(text)
        build = partial(Graph, schema, has_references=b'$ref"' in text or b'Ref"' in text)
        self.draft, graph = under_first_valid_draft(schema, len(text), build)
        weigh(graph.nodes)
        self.root = graph.root
        self.nodes = graph.nodes
        size = 1000 + len(text) // 4 + 20 * len(graph.nodes) + 4 * graph.pattern_bulk
        self.library = Library(graph.nodes, room=4 * size)
        self.footprint = 60 * size  # an estimate in bytes, with all that is built on first use
        self.plan: Any = None  # kept here for `gateway.jsonstream`, so that it is cached and evicted too

    def fault(self, value: Any) -> Fault | None:
        """Why a value made of plain Python types is invalid, or None. May raise `TooCostlyError`."""
        return Judge(self.library).fault(self.root, value, text_size(value))

    def is_valid(self, value: Any) -> bool:
        return self.fault(value) is None


class _Cache:
    def __init__(self) -> None:
        self._entries: OrderedDict[bytes, CompiledSchema] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, text: bytes) -> CompiledSchema:
        with self._lock:
            if compiled := self._entries.get(text):
                self._entries.move_to_end(text)
                return compiled
        return self._add(text, CompiledSchema(text))

    def _add(self, text: bytes, compiled: CompiledSchema) -> CompiledSchema:
        with self._lock:
            if text not in self._entries:
                # A copy, because orjson leaves spare capacity behind what it returns.
                self._entries[bytes(memoryview(text))] = compiled
                self._bytes += compiled.footprint
            while len(self._entries) > MAX_CACHED_SCHEMAS or (
                self._bytes > MAX_CACHED_BYTES and len(self._entries) > 1
            ):
                self._bytes -= self._entries.popitem(last=False)[1].footprint
        return compiled


_cache = _Cache()


def compile_schema(schema: Any) -> CompiledSchema:
    """Compile a dict or a boolean, or raise `SchemaError`. Equal content gives the same object."""
    try:
        text = orjson.dumps(schema)
    except TypeError:
        text = _dump_unusual(schema)
    return _cache.get(text)


def _dump_unusual(schema: Any) -> bytes:
    """Serialise what orjson will not: integers past 64 bits, lone surrogates and deep nesting."""
    try:
        return json.dumps(schema, separators=(",", ":"), allow_nan=False).encode()
    except RecursionError:
        raise SchemaLimitError(_TOO_DEEP) from None
    except (TypeError, ValueError):
        raise SchemaError("the schema holds something that is not JSON") from None


def _load(text: bytes) -> Any:
    if len(text) > MAX_SCHEMA_BYTES:
        raise SchemaLimitError(f"the schema is larger than {MAX_SCHEMA_BYTES:,} bytes")
    try:
        schema = _DECODER.decode(text.decode())
    except RecursionError:
        raise SchemaLimitError(_TOO_DEEP) from None
    count, levels = measure([schema])
    if levels > MAX_SCHEMA_DEPTH:
        raise SchemaLimitError(_TOO_DEEP)
    if count > MAX_SCHEMA_VALUES:
        raise SchemaLimitError(f"the schema holds more than {MAX_SCHEMA_VALUES:,} values")
    return schema


def _as_written(token: str) -> int | float:
    """The library would take `1e23` for the float's binary value, which is less."""
    number = float(token)
    return number if abs(number) < EXACT_FLOATS else int(Decimal(token))


_DECODER = json.JSONDecoder(parse_float=_as_written)
