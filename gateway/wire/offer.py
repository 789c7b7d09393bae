"""What a request allows the model to call, and what it asks the reply to be."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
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


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    schema: Any = None
    kind: Kind = Kind.FUNCTION
    namespace: str | None = None


@dataclass(frozen=True)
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

    def find(self, kind: Kind, namespace: str | None, name: str) -> Tool | None:
        """The tool that a client would run for this call."""
        tools = self._by_address
        if tool := tools.get((kind, namespace, name)) or tools.get((kind, namespace, ANY_NAME)):
            return tool
        if namespace is not None and any(tool.namespace == namespace for tool in self.tools):
            return None
        # Providers add namespaces that nobody offered, and clients then go by the name alone.
        namesakes = [tool for tool in tools.values() if tool.kind is kind and tool.name == name]
        return tools.get((kind, None, name)) or (namesakes[0] if len(namesakes) == 1 else None)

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

    @cached_property
    def schema_texts(self) -> list[bytes]:
        """Every schema as JSON, for rough looks at them. Empty for one that orjson cannot write."""
        texts = []
        for schema in (self.output, *(tool.schema for tool in self.tools)):
            try:
                texts.append(orjson.dumps(schema))
            except orjson.JSONEncodeError:
                texts.append(b"")
        return texts

    @cached_property
    def _by_address(self) -> dict[tuple[Kind, str | None, str], Tool]:
        return {(tool.kind, tool.namespace, tool.name): tool for tool in self.tools}
