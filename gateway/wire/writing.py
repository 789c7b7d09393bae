"""Writing a request's JSON out again."""

import json
from collections.abc import Iterator
from typing import Any

from gateway.wire.documents import MAX_ONE_GO_BYTES
from gateway.wire.texts import LongText


def written(value: Any, source_size: int, *, sort_keys: bool = False) -> Iterator[bytes]:
    """Compact JSON in ASCII. A value from a large document is written in short steps, to the same bytes."""
    met: list[LongText] = []
    encoder = json.JSONEncoder(
        sort_keys=sort_keys, separators=(",", ":"), check_circular=False, default=met.append
    )
    for chunk in encoder.iterencode(value) if source_size > MAX_ONE_GO_BYTES else [encoder.encode(value)]:
        if met:  # this chunk is the "null" that stands for it
            yield b'"'
            yield from (encoder.encode(piece)[1:-1].encode() for piece in met.pop())
            chunk = '"'
        yield chunk.encode()
