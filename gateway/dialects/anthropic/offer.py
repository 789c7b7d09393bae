"""The offer in a Messages request."""

from collections.abc import Iterator

from gateway.dialects.base import Target
from gateway.dialects.lenient import entries, framing, member, output_schema, text
from gateway.wire.documents import Json
from gateway.wire.offer import ANY_NAME, Kind, Offer, Tool


def read_offer(request: Json, target: Target) -> Offer:
    output_format = member(member(request, "output_config"), "format") or member(request, "output_format")
    return Offer(
        tools=_tools(request),
        allowed=_allowed(member(request, "tool_choice")),
        output=output_schema(output_format),
        model=text(request, "model") or target.model,
        framing=framing(request),
    )


def _tools(request: Json) -> tuple[Tool, ...]:
    """The declared tools, after the additions and removals in the conversation."""
    tools = list(map(_tool, entries(request.get("tools"))))
    removed: set[str] = set()
    for change in _tool_changes(request):
        reference = member(change, "tool")
        if definition := member(reference, "definition"):
            tools.append(_tool(definition))
        if reference.get("type") in ("tool_reference", "tool_definition"):
            name = text(definition or reference, "name")
            (removed.add if change.get("type") == "tool_removal" else removed.discard)(name)
    return tuple(tool for tool in tools if tool.name not in removed)


def _tool_changes(request: Json) -> Iterator[Json]:
    for message in entries(request.get("messages")):
        for block in entries(message.get("content")):
            if block.get("type") in ("tool_addition", "tool_removal"):
                yield block
            elif "tool_changes" in block:
                yield from entries(block["tool_changes"])


def _tool(entry: Json) -> Tool:
    if name := text(entry, "name"):
        return Tool(name, entry.get("input_schema"))
    # "browser_toolset_20260801" offers every tool whose call says `toolset_name: "browser"`.
    family, is_toolset, _ = text(entry, "type").partition("_toolset")
    kind = Kind.FUNCTION if is_toolset and family != "mcp" else Kind.HOSTED
    return Tool(ANY_NAME, kind=kind, namespace=family)


def _allowed(choice: Json) -> frozenset[str] | None:
    if choice.get("type") == "tool":
        return frozenset([text(choice, "name")])
    return frozenset() if choice.get("type") == "none" else None
