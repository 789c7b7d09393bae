"""What a model says, written once and rendered as any provider would send it.

    reply = Reply("Saving.", [Call("write_file", '{"path": "a.t')], finish="length")
    frames("anthropic", reply)

Rendering is deterministic, and faults are rendered as faithfully as healthy replies.
"""

from collections.abc import Mapping
from typing import Protocol

import orjson

from gateway.testing.replies import anthropic, chat, gemini, responses
from gateway.testing.replies.script import Call, Json, Reply

__all__ = ["DIALECTS", "Call", "Reply", "body", "frames", "request"]


class _Writer(Protocol):
    def frames(self, reply: Reply, piece: int) -> list[bytes]: ...

    def document(self, reply: Reply) -> Json: ...

    def error(self, message: str) -> Json: ...

    def request(
        self, tools: Mapping[str, Json], stream: bool, output_schema: Json | None, prompt: str
    ) -> tuple[str, Json]: ...


_WRITERS: dict[str, _Writer] = {
    "openai-chat": chat,
    "openai-responses": responses,
    "anthropic": anthropic,
    "gemini": gemini,
}
DIALECTS = tuple(_WRITERS)


def frames(
    dialect: str, reply: Reply, piece: int = 4, *, json_array: bool = False, partial_args: bool = False
) -> list[bytes]:
    """The streamed reply, each frame carrying up to `piece` characters of text or arguments.

    Two options are Gemini's alone: `json_array` is the stream that it sends without `alt=sse`,
    and `partial_args` sends arguments, which must then be valid JSON, value by value.
    """
    if piece < 1:
        raise ValueError(f"piece must be at least 1, not {piece}")
    if not (json_array or partial_args):
        return _writer(dialect).frames(reply, piece)
    if dialect != "gemini":
        raise ValueError(f"json_array and partial_args are for gemini, not {dialect}")
    return gemini.frames(reply, piece, json_array=json_array, partial_args=partial_args)


def body(dialect: str, reply: Reply) -> bytes:
    """The reply as one JSON document, as sent to a request that does not stream."""
    writer = _writer(dialect)
    return orjson.dumps(writer.document(reply) if reply.error is None else writer.error(reply.error))


def request(
    dialect: str,
    tools: Mapping[str, Json],
    *,
    stream: bool = True,
    output_schema: Json | None = None,
    prompt: str = "Do the task.",
) -> tuple[str, Json]:
    """The path and JSON of a request that offers `tools`, given as name and schema."""
    return _writer(dialect).request(tools, stream, output_schema, prompt)


def _writer(dialect: str) -> _Writer:
    if dialect not in _WRITERS:
        raise ValueError(f"unknown dialect {dialect!r}: choose from {', '.join(DIALECTS)}")
    return _WRITERS[dialect]
