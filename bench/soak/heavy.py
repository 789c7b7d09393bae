"""The heaviest schemas, patterns, responses and requests that the limits let in."""

import gzip
import json
import random
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from bench.soak.held import sized
from bench.soak.rig import CHAT, MIB, Trip, call_trip
from gateway.testing.upstream import RawAnswer

NEARLY_64_MIB = 63 * MIB
PIECE = 64_000
LINE = '    total += price("item", count)  # add it up\n'
# Under 1,000 bytes. The emoji makes Python spend four bytes on each of its characters.
WIDE = "😀" + "a" * 980


def _value(value: Any, schema: Any = True, **form: Any) -> Trip:
    arguments = json.dumps({"a": value}, separators=(",", ":"))
    return call_trip(arguments, {"properties": {"a": schema}}, **{"piece": PIECE} | form)


def _request(item: bytes, size: int) -> Trip:
    trip = call_trip("{}")
    padding = b",".join([item] * (size // (len(item) + 1)))
    return replace(trip, request=trip.request[:-1] + b',"input":[' + padding + b"]}")


def _gzipped(trip: Trip) -> Trip:
    return replace(trip, request=gzip.compress(trip.request, 1), headers={"Content-Encoding": "gzip"})


def _after(frames: bytes) -> Trip:
    trip = call_trip("{}")
    return replace(trip, answer=RawAnswer([frames, *trip.answer.chunks]))


def _partial(text: str) -> Trip:
    call = {"name": "tool", "partialArgs": [{"jsonPath": "$.a", "stringValue": text}]}
    candidate = {"content": {"parts": [{"functionCall": call}]}, "finishReason": "STOP"}
    frame = f"data: {json.dumps({'candidates': [candidate]}, ensure_ascii=False)}\n\n"
    return replace(call_trip("{}", dialect="gemini"), answer=RawAnswer([frame.encode()]))


def _text(size: int) -> str:
    return "".join(random.Random(0).choices("ab", k=size))


def cases(scale: float) -> dict[str, Callable[[], Trip]]:
    def n(full: int) -> int:
        return max(1, round(full * scale))

    def rows(count: int) -> list[Any]:
        return [{"id": row, "tags": ["x"]} for row in range(n(count))]

    size, row = n(NEARLY_64_MIB), {"properties": {"id": {"type": "integer"}, "tags": {"maxItems": 3}}}
    message = json.dumps({"role": "user", "content": LINE * 20}).encode()
    return {
        "a small call": lambda: call_trip("{}"),
        "schema: 19,000 properties": lambda: _value(
            {}, {"properties": {f"p{key}": {"type": "string", "maxLength": key} for key in range(n(19_000))}}
        ),
        "schema: enum of 95,000 strings": lambda: _value(
            f"{0:018}", {"enum": [f"{choice:018}" for choice in range(n(95_000))]}
        ),
        "schema: 1,000 patterns": lambda: _value(
            {"k0a": 1}, {"patternProperties": {f"^k{key}[a-z]{{1,50}}$": {} for key in range(n(1000))}}
        ),
        "schema: anyOf of 2,000, for 300 rows": lambda: _value(
            rows(300), {"items": {"anyOf": [{"properties": {"id": {"const": key}}} for key in range(2000)]}}
        ),
        "schema: uniqueItems, 200,000 rows": lambda: _value(rows(200_000), {"uniqueItems": True}),
        "pattern: `^(a+)+$`, 1 MB": lambda: _value("a" * n(MIB) + "!", {"pattern": "^(a+)+$"}),
        "pattern: `a[ab]{200}c`, 100 KB": lambda: _value(_text(n(100_000)), {"pattern": "a[ab]{200}c"}),
        "pattern: `(a+)+\\1c`, 10 KB": lambda: _value("a" * n(10_000), {"pattern": r"(a+)+\1c"}),
        "pattern: `^[ab]*$`, 10 MB": lambda: _value("ab" * n(5 * MIB), {"pattern": "^[ab]*$"}),
        "response: 63 MiB in small frames": lambda: sized(size, CHAT, 4),
        "response: 63 MiB in one frame": lambda: sized(size, "gemini", 4),
        "response: 63 MiB, plain": lambda: sized(size, CHAT, None),
        "response: 63 MiB of short strings, not ASCII": lambda: _value(
            [WIDE] * (size // 1000), dialect="anthropic", piece=None
        ),
        "response: 63 MiB in one partial argument": lambda: _partial(WIDE * (size // 1000)),
        "response: an error message of 63 MiB": lambda: _after(
            b'data: {"error":"%b"}\n\n' % (WIDE.encode() * (size // 1000))
        ),
        "response: a comment of 63 MiB": lambda: _after(b":" + WIDE.encode() * (size // 1000) + b"\n\n"),
        "response: 18,000 rows in one frame": lambda: _value(rows(18_000), {"items": row}, dialect="gemini"),
        "response: 240,000 rows": lambda: _value(rows(240_000), {"items": row}),
        "response: 240,000 rows in one frame": lambda: _value(
            rows(240_000), {"items": row}, dialect="gemini"
        ),
        "response: a million empty frames": lambda: _after(b":\n\n" * n(1_000_000)),
        "response: a frame of 10 million lines": lambda: _after(b":\n" * n(10_000_000) + b"\n"),
        "response: a frame of 990,000 objects": lambda: _after(b"data: [" + b"{}," * n(990_000) + b"0]\n\n"),
        "response: a frame of 13 million strings": lambda: _after(
            b"data: [" + b'"ab",' * (size // 5) + b"0]\n\n"
        ),
        "request: 63 MiB of messages": lambda: _request(message, size),
        "request: 63 MiB of messages, in gzip": lambda: _gzipped(_request(message, size)),
        "request: 63 MiB of messages, not ASCII": lambda: _request(f'["{WIDE}"]'.encode(), size),
        "request: 63 MiB in one string": lambda: _request(b'"' + b"A" * (size - 3) + b'"', size),
        "request: 340,000 empty lists, parsed in one go": lambda: _request(b"[]", n(3 * 340_000)),
        "request: 990,000 empty lists": lambda: _request(b"[]", n(3 * 990_000)),
        "request: 3,900,000 empty objects": lambda: _request(b"{}", n(3 * 3_900_000)),
    }
