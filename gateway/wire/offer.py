"""What a request allows the model to call, and what it asks the reply to be."""

from dataclasses import dataclass, field
from enum import StrEnum
from math import inf
from typing import Any

import orjson

ANY_NAME = ""
"""The name of a tool entry that stands for a set of tools that the request does not list."""


class Framing(StrEnum):
    SSE = "sse"
    ARRAY = "array"
    BODY = "body"


class Kind(StrEnum):
    FUNCTION = "function"
    CUSTOM = "custom"
    """Takes free text, not JSON."""
    BUILTIN = "builtin"
    """Defined by the provider and named by its type, such as `shell`."""
    MCP = "mcp"
    HOSTED = "hosted"
    """Run by the provider, never by the client."""


@dataclass(slots=True)  # one is made for every tool of every request, and freezing would triple that cost
class Tool:
    name: str
    schema: Any = None
    kind: Kind = Kind.FUNCTION
    namespace: str | None = None


@dataclass(frozen=True, slots=True)
class Offer:
    tools: tuple[Tool, ...] = ()
    allowed: frozenset[str] | None = None
    """The names and namespaces that `tool_choice` leaves; None where it excludes nothing."""
    output: Any = None
    """The schema of structured output: True for plain JSON mode, None for prose."""
    complete: bool = True
    """False where the provider may hold tools that the request does not show."""
    awaits_echo: bool = False
    """The response will list the tools, so calls are judged once it has."""
    model: str = ""
    framing: Framing = Framing.BODY
    """What the client expects. The body's first byte has the last word."""

    largest_schema: float = field(init=False, repr=False, compare=False)
    """In bytes of JSON. Infinite for one that orjson cannot write."""
    is_exact: bool = field(init=False, repr=False, compare=False)
    """False where `documents.load` may have rounded an integer in a schema, or left a `LongText` in it."""

    def __post_init__(self) -> None:
        # No text outlives its turn: orjson gives each 4 KB at the least.
        largest, is_exact = 0.0, True
        for text in map(_as_text, [self.output, *[tool.schema for tool in self.tools]]):
            largest = max(largest, len(text) or inf)
            if b"e+" in text:  # how orjson writes an integer that it has rounded
                is_exact = False
        object.__setattr__(self, "largest_schema", largest)
        object.__setattr__(self, "is_exact", is_exact and largest < inf)

    def find(self, kind: Kind, namespace: str | None, name: str) -> Tool | None:
        """The tool that a client would run for this call."""
        namesakes = {tool.namespace: tool for tool in self.tools if tool.name == name and tool.kind is kind}
        if namespace in namesakes:
            return namesakes[namespace]
        if namespace is not None and (
            members := [tool for tool in self.tools if tool.namespace == namespace]
        ):
            return next((tool for tool in members if tool.name == ANY_NAME and tool.kind is kind), None)
        # Providers add namespaces that nobody offered, and clients then go by the name alone.
        return namesakes.get(None) or (namesakes.popitem()[1] if len(namesakes) == 1 else None)

    def permits(self, namespace: str | None, name: str) -> bool:
        return self.allowed is None or name in self.allowed or namespace in self.allowed

    @property
    def callable_names(self) -> list[str]:
        return [
            tool.name
            for tool in self.tools
            if tool.name and tool.kind is not Kind.HOSTED and self.permits(tool.namespace, tool.name)
        ]

    @property
    def invites_calls(self) -> bool:
        return bool(self.tools) or not self.complete


def _as_text(schema: Any) -> bytes:
    try:
        return orjson.dumps(schema)
    except orjson.JSONEncodeError:
        return b""
