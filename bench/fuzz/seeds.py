"""The inputs that fuzzing starts from."""

import random
from collections.abc import Iterator

from bench.fuzz.inputs import compose
from gateway.dialects import DIALECTS
from gateway.testing import replies
from gateway.testing.replies import Call, Reply
from tests.jsonstream import generators
from tests.judging import NOTE, TOOLS

GOOD = Call("note", '{"text": "a \\"é😀\\"\\n", "mode": "apply", "count": 3}')
WELL_FORMED = [
    Reply("Some words to show."),
    Reply("Hm.", [GOOD]),
    Reply(calls=[Call("clock", "{}"), Call("note", '{"text": "b"}')]),
    Reply(calls=[Call("note", '{"text": "b", "mode": "other"}')]),
    Reply(calls=[Call("clock", "{}", "same"), Call("clock", "{}", "same")]),
    Reply(calls=[Call("clock", "{}")], error="Overloaded"),
]
CUT = Reply(calls=[Call("note", '{"text": "a')], finish="length")
STRUCTURED = Reply('{"text": "some structured output"}')


def exchanges() -> Iterator[bytes]:
    for number, dialect in enumerate(DIALECTS):
        request = replies.request(dialect, TOOLS, prompt="")[1]
        for position, body in enumerate(_bodies(dialect)):
            yield compose(f"{number}{max(0, position % 9 - 3)}", request, body)
        request = replies.request(dialect, {}, output_schema=NOTE, prompt="")[1]
        yield compose(f"{number}0", request, b"".join(replies.frames(dialect, STRUCTURED, 6)))


def documents() -> Iterator[bytes]:
    rng = random.Random(0)
    for _ in range(150):
        yield compose("00", generators.schema(rng), generators.spell(rng, generators.value(rng)).encode())
    for _ in range(20):
        rows = [generators.value(rng, 1)] * 12
        yield compose("10", {"items": generators.schema(rng)}, generators.spell(rng, rows).encode())
    for _ in range(20):
        yield compose("00", {"pattern": "^" + generators.pattern(rng)}, b'"aab1"')


SEEDS = {"framing": exchanges, "dialects": exchanges, "json": documents}


def _bodies(dialect: str) -> Iterator[bytes]:
    for reply in [*WELL_FORMED, CUT]:
        yield b"".join(replies.frames(dialect, reply, 7))
        yield replies.body(dialect, reply)
    short = b"".join(replies.frames(dialect, WELL_FORMED[2], 99)).replace(b"\r\n", b"\n")
    yield short.replace(b"\n", b"\r\n")
    yield b": comment\r\r" + short.replace(b"\n", b"\r")
    if dialect == "gemini":
        for reply in WELL_FORMED:
            yield b"".join(replies.frames(dialect, reply, 7, json_array=True))
            yield b"".join(replies.frames(dialect, reply, 7, partial_args=True))
