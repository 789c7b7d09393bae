"""The offer in a Chat Completions request."""

from typing import Any

from gateway.dialects.base import Target
from gateway.dialects.lenient import entries, framing, member, output_schema, text
from gateway.wire.documents import Json
from gateway.wire.offer import Kind, Offer, Tool


def read_offer(request: Json, target: Target) -> Offer:
    tools = map(_tool, entries(request.get("tools")) + entries(request.get("functions")))
    return Offer(
        tools=tuple(tool for tool in tools if tool.name),
        allowed=_allowed(request.get("tool_choice") or request.get("function_call")),
        output=output_schema(member(request, "response_format")),
        # OpenRouter presets keep settings, tools among them, with the provider.
        complete=not (request.get("preset") or "@preset/" in text(request, "model")),
        model=text(request, "model"),
        framing=framing(request),
    )


def _tool(entry: Json) -> Tool:
    if entry.get("type") == "custom":
        return Tool(text(member(entry, "custom") or entry, "name"), kind=Kind.CUSTOM)
    function = member(entry, "function") or entry
    return Tool(text(function, "name"), function.get("parameters"))


def _allowed(choice: Any) -> frozenset[str] | None:
    if type(choice) is not dict:
        return frozenset() if choice == "none" else None
    if choice.get("type") == "allowed_tools":
        listed = (member(choice, "allowed_tools") or choice).get("tools")
        return frozenset(_tool(entry).name for entry in entries(listed))
    name = _tool(choice).name
    return frozenset([name]) if name else None
