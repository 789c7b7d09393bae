"""The inputs: five main workloads, the same replies in each dialect, and a wide set at two sizes."""

import base64
import json
import random
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import orjson

from bench import BenchError
from bench.exchange import SERIAL, Exchange, Workload
from gateway.testing import replies
from gateway.testing.replies import Call, Reply

Json = dict[str, Any]

CHAT = "openai-chat"
PROSE = [
    "the",
    "a",
    "model",
    "reads",
    "each",
    "file",
    "and",
    "then",
    "writes",
    "tests,",
    "nothing",
    "breaks.",
]
CODE = ["def", "return", "self.items", "if", "value", "=", "(key)", '"name"', '"id":', "\n", "\n   ", "\n\n"]
NON_ASCII = ["naïve", "Привет", "世界", "こんにちは", "مرحبا", "😀", "𝒳", "größer"]  # noqa: RUF001
ESCAPES = ['"', "\\", "\n", "\t", '\\"', "\x1b", "é", "😀"]
RULES = """
[[rules]]
tool = "write_*"
schema = { required = ["path"], properties = { path = { type = "string", pattern = "^src/" } } }

[[rules]]
tool = "delete_*"
deny = true
"""


def _object(**properties: Json) -> Json:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties} | closed


STRING = {"type": "string"}
ROW = _object(id={"type": "integer", "minimum": 0}, name=STRING, ok={"type": "boolean"})
TOOLS = {
    "get_weather": _object(city=STRING, unit={"enum": ["C", "F"]}),
    "search": _object(query={"type": "string", "minLength": 1}),
    "insert_rows": _object(rows={"type": "array", "items": ROW}),
    "write_file": _object(path=STRING, content=STRING),
    "read_file": _object(path=STRING),
}


def _words(length: int, vocabulary: list[str] = PROSE) -> str:
    return " ".join(random.Random(length).choices(vocabulary, k=length // 2 + 1))[:length]


def _tools(count: int) -> dict[str, Json]:
    """The five that get called, then described ones of about 600 bytes."""
    described = {"type": "string", "description": _words(160)}
    return TOOLS | {
        f"tool_{n}": _object(target=described, note=described, limit={"type": "integer", "maximum": n})
        for n in range(count - len(TOOLS))
    }


def _exchange(
    reply: Reply,
    dialect: str = CHAT,
    *,
    tools: Mapping[str, Json] = TOOLS,
    history_bytes: int = 0,
    stream: bool = True,
    output_schema: Json | None = None,
    partial_args: bool = False,
) -> Exchange:
    path, request = replies.request(
        dialect, tools, stream=stream, output_schema=output_schema, prompt=_words(2000, PROSE + CODE)
    )
    # A long request is many turns, which is more work to parse than one long string.
    turns = next(request[key] for key in ("messages", "input", "contents") if key in request)
    turns[:] = turns * (history_bytes // len(orjson.dumps(turns)) + 1)
    if not stream:
        return Exchange(path, orjson.dumps(request), [replies.body(dialect, reply)], "application/json")
    frames = replies.frames(dialect, reply, partial_args=partial_args)
    return Exchange(path, orjson.dumps(request), frames, "text/event-stream")


def _workload(reply: Reply, dialect: str = CHAT, **options: Any) -> Workload:
    return Workload([_exchange(reply, dialect, **options)])


def _rows(size: int) -> str:
    return json.dumps({"rows": [{"id": n, "name": f"item {n}", "ok": n % 3 > 0} for n in range(90 * size)]})


def _write(content: str, *, ensure_ascii: bool = False) -> Reply:
    arguments = json.dumps({"path": "src/app.py", "content": content}, ensure_ascii=ensure_ascii)
    return Reply(calls=[Call("write_file", arguments)])


TWO_CALLS = Reply(
    calls=[
        Call("get_weather", '{"city": "Lisbon", "unit": "C"}'),
        Call("search", '{"query": "trams in Lisbon"}'),
    ]
)


def small(size: int = 1, **options: Any) -> Workload:
    return _workload(Reply(calls=list(TWO_CALLS.calls) * size), **options)


def text(size: int = 1, dialect: str = CHAT) -> Workload:
    return _workload(Reply(_words(2000 * size)), dialect)


def rows(size: int = 1, dialect: str = CHAT, **options: Any) -> Workload:
    reply = Reply(calls=[Call("insert_rows", _rows(size))])
    return _workload(reply, dialect, partial_args=dialect == "gemini", **options)


def agent(size: int = 1, dialect: str = CHAT) -> Workload:
    reply, partial_args = _write(_words(15_250 * size, CODE)), dialect == "gemini"
    return _workload(reply, dialect, tools=_tools(30), history_bytes=262_000, partial_args=partial_args)


def paced() -> Workload:
    """140 text frames, then a call in 13, at 50 frames a second."""
    reply = Reply(_words(560), [Call("search", '{"query": "how late the trams run in Lisbon"}\n')])
    return Workload([_exchange(reply)], clients=100, interval=0.02, timed_frames=range(1, 141))


def paced_agent() -> Workload:
    """One `agent` stream at 2,000 frames a second, all of it held. Its last frame is timed."""
    workload = agent()
    count = len(workload.exchanges[0].frames)
    return replace(workload, clients=1, interval=0.0005, timed_frames=range(count - 1, count))


def agent_at_once() -> Workload:
    """The same bytes as one chunk, after a pause: like a held reply, it finds the connection idle."""
    (exchange,) = agent().exchanges
    return Workload(
        [replace(exchange, frames=[exchange.body])], clients=1, interval=0.3, timed_frames=range(1)
    )


def structured(size: int) -> Workload:
    return _workload(Reply(_rows(size)), tools={}, output_schema=TOOLS["insert_rows"])


def unseen_schemas(size: int) -> Workload:
    tools = {name: schema | {"description": SERIAL} for name, schema in _tools(5 * size).items()}
    return replace(small(size, tools=tools), numbered=True)


def written(vocabulary: list[str], size: int, *, ensure_ascii: bool = False, settings: str = "") -> Workload:
    reply = _write(_words(2000 * size, vocabulary), ensure_ascii=ensure_ascii)
    return replace(_workload(reply), settings=settings)


def recorded(folder: Path) -> Workload:
    """The allowed exchanges in a folder of .jsonl files."""
    lines = (line for file in sorted(folder.glob("*.jsonl")) for line in file.read_bytes().splitlines())
    exchanges = [_recorded(entry) for entry in map(json.loads, lines) if entry["expect"] == "allowed"]
    if not exchanges:
        raise BenchError(f"No .jsonl file in {folder} has an allowed exchange.")
    return Workload(exchanges)


def _recorded(entry: Json) -> Exchange:
    body = entry["body"].encode() if "body" in entry else base64.b64decode(entry["body_base64"])
    frames = [frame for frame in re.split(rb"(?<=\n\n)|(?<=\r\n\r\n)", body) if frame]
    return Exchange(entry["path"], json.dumps(entry["request"]).encode(), frames, entry["content_type"])


MAIN: dict[str, Callable[[], Workload]] = {
    "small": small,
    "text": text,
    "rows": rows,
    "agent": agent,
    "paced": paced,
}
PER_DIALECT: dict[str, Callable[..., Workload]] = {"text": text, "rows": rows, "agent": agent}
# Each takes the size, 1 or 10.
WIDE: dict[str, Callable[[int], Workload]] = {
    **{f"rows-{dialect}": partial(rows, dialect=dialect) for dialect in replies.DIALECTS},
    "text": text,
    "structured-output": structured,
    "plain-response": partial(rows, stream=False),
    "1mb-request": lambda size: small(history_bytes=1_000_000 * size),
    "200-tools": lambda size: small(tools=_tools(200 * size)),
    "unseen-schemas": unseen_schemas,
    "non-ascii": partial(written, NON_ASCII),
    "escapes": partial(written, ESCAPES, ensure_ascii=True),
    "rules": partial(written, CODE, settings=RULES),
    "observe": lambda size: replace(rows(size), settings='guard.mode = "observe"'),
    "recording": lambda size: replace(rows(size), settings='record = { directory = "saved", mode = "all" }'),
}
