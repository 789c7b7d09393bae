"""Feed a stream in pieces, and note all that a caller could see."""

import random
from typing import Any, NamedTuple

from gateway.jsonstream import ParseError, Stream


class Outcome(NamedTuple):
    error: Any
    violation: Any
    runaway_at: Any
    complete: bool
    value: str


def run(pieces, schema=None, **options):
    stream = Stream(schema, **options)
    error = None
    try:
        for piece in pieces:
            stream.push(piece)
        stream.finish()
    except ParseError as raised:
        error = (raised.kind, raised.reason, raised.offset)
    value = repr(stream.value()) if stream.complete else ""
    return Outcome(error, stream.violation, stream.runaway_at, stream.complete, value)


def singly(data):
    return [data[at : at + 1] for at in range(len(data))]


def scattered(data, rng, longest):
    pieces, at = [], 0
    while at < len(data):
        size = rng.randint(0, longest)
        pieces.append(data[at : at + size])
        at += size
    return pieces


def agreed(data, schema=None, **options):
    """The outcome, which must be the same whole, singly and in random pieces, with shortcuts and without."""
    rng = random.Random(len(data))
    outcome = run([data], schema, events=True, **options)
    for pieces in ([data], singly(data), scattered(data, rng, 7), scattered(data, rng, 300)):
        assert run(pieces, schema, events=False, **options) == outcome, (schema, pieces)
    return outcome
