"""A reply in no provider's words, and the parts that all of their renderings share."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import orjson

Json = dict[str, Any]

MODEL = "scripted-model"
CREATED = 1_790_000_000
INPUT_TOKENS = 100


@dataclass(frozen=True)
class Call:
    """One tool call. `arguments` is raw text, so it may be cut or malformed. `id=""` sends an empty ID."""

    name: str
    arguments: str
    id: str | None = None

    @property
    def spliced(self) -> orjson.Fragment:
        """The arguments unparsed, for dialects that send them as an object."""
        return orjson.Fragment(self.arguments or "{}")


@dataclass(frozen=True)
class Reply:
    """Text, then calls, then an ending.

    `finish=None` sends no terminal event. `error` sends the provider's in-band error in its place.
    """

    text: str = ""
    calls: Sequence[Call] = ()
    finish: Literal["stop", "length", "filtered"] | None = "stop"
    error: str | None = None

    @cached_property
    def tag(self) -> str:
        """Makes IDs differ between replies, as frameworks merge turns that share one."""
        return f"{zlib.crc32(repr(self).encode()):08x}"

    @cached_property
    def output_tokens(self) -> int:
        return 1 + (len(self.text) + sum(len(call.arguments) for call in self.calls)) // 4

    def identified_calls(self) -> Iterator[tuple[str, Call]]:
        """Each call, after the ID under which it is sent."""
        for position, call in enumerate(self.calls):
            yield (f"call_{self.tag}_{position}" if call.id is None else call.id), call


def pieces(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(0, len(text), size)]


def obfuscation(position: int) -> str:
    """OpenAI's padding, which makes neighbouring frames differ in content and in length."""
    noise = zlib.crc32(str(position).encode())
    return f"{noise * noise:016x}"[: 1 + noise % 15]


def data_frame(data: Json, newline: bytes = b"\n") -> bytes:
    # Spliced arguments may span lines.
    return b"".join(b"data: " + line + newline for line in orjson.dumps(data).splitlines()) + newline


def event_frame(data: Json) -> bytes:
    return f"event: {data['type']}\n".encode() + data_frame(data)
