"""The offer in a Responses request, or in the response's echo of it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gateway.dialects.base import Target
from gateway.dialects.lenient import entries, framing, member, output_schema, text
from gateway.wire.documents import Json
from gateway.wire.offer import ANY_NAME, Kind, Offer, Tool
from gateway.wire.texts import AnyText

_CALLED_AS = {"computer_use_preview": "computer", "computer_use": "computer"}
_FORCED_BUILTINS = ("shell", "local_shell", "apply_patch", "computer")


def read_offer(request: Json, target: Target) -> Offer:
    tools, output_format = _settings(request)
    stored_prompt = bool(request.get("prompt"))
    # What a tool search found in an earlier turn stays with the provider, out of our sight.
    has_history = request.get("previous_response_id") or request.get("conversation")
    return Offer(
        tools=tuple(tools),
        allowed=_allowed(request.get("tool_choice")),
        output=output_schema(output_format),
        complete=not (stored_prompt or (has_history and _can_search(tools))),
        awaits_echo=stored_prompt,
        model=text(request, "model"),
        framing=framing(request),
    )


def with_echo(offer: Offer, response: Json) -> Offer:
    """The request's own word comes first, and the echo fills in the rest."""
    echoed = list(_tools(response.get("tools")))
    output = output_schema(member(member(response, "text"), "format"))
    return replace(
        offer,
        tools=(*echoed, *offer.tools),
        allowed=_allowed(response.get("tool_choice")) if offer.allowed is None else offer.allowed,
        output=output if offer.output is None else offer.output,
        complete=not _can_search(echoed),
        awaits_echo=False,
        model=offer.model or text(response, "model"),
    )


def _can_search(tools: list[Tool]) -> bool:
    return any(tool.name == "tool_search" and tool.kind is Kind.BUILTIN for tool in tools)


def with_note(request: Json, note: str) -> Json:
    given = request.get("input")
    items = [{"role": "user", "content": given}] if isinstance(given, AnyText) else entries(given)
    return {**request, "input": [*items, {"role": "user", "content": note}]}


def _settings(request: Json) -> tuple[list[Tool], Json]:
    """The tools and the output format, after every input item that changes them."""
    tools = list(_tools(request.get("tools")))
    known = tools[:]
    output_format = member(member(request, "text"), "format")
    for item in entries(request.get("input")):
        added: list[Tool] = []
        if item.get("type") in ("tool_search_output", "additional_tools"):
            added += _tools(item.get("tools"))
        elif item.get("type") == "configuration_update":
            output_format = member(member(item, "text"), "format") or output_format
            update = member(item, "tools")
            removed = entries(update.get("remove"))
            tools = [] if "replace" in update else [each for each in tools if not _is_named(each, removed)]
            for entry in entries(update.get("replace")) + entries(update.get("add")):
                if reference := member(entry, "reference"):
                    tools += [each for each in known if _is_named(each, [reference])]
                else:
                    added += _tools([member(entry, "definition") or entry])
        tools += added
        known += added
    return tools, output_format


def _is_named(tool: Tool, references: list[Json]) -> bool:
    for reference in references:
        if reference.get("type") in ("namespace", "mcp"):
            # One tool of an MCP server is not the server, which is all that the offer knows.
            if tool.namespace == _name(reference) and not (tool.kind is Kind.MCP and reference.get("name")):
                return True
        elif (tool.namespace, tool.name) == (reference.get("namespace"), _name(reference)):
            return True
    return False


def _tools(listed: Any, namespace: str | None = None) -> Iterator[Tool]:
    for entry in entries(listed):
        kind = text(entry, "type") or "function"
        entry = member(entry, "function") or entry  # Chat's spelling, which some servers accept
        name = text(entry, "name")
        if kind == "namespace":
            yield from _tools(entry.get("tools"), name)
        elif kind in ("function", "custom"):
            if name:
                yield Tool(name, entry.get("parameters"), Kind(kind), namespace)
        elif kind == "mcp":
            yield Tool(ANY_NAME, kind=Kind.MCP, namespace=text(entry, "server_label"))
        elif kind == "x_search" or (kind == "shell" and is_hosted(entry)):
            yield Tool(kind, kind=Kind.HOSTED)
        else:
            yield Tool(_CALLED_AS.get(kind, kind), entry.get("parameters"), Kind.BUILTIN)


def is_hosted(shell: Json) -> bool:
    return text(member(shell, "environment"), "type").startswith("container")


def _name(entry: Json) -> str:
    kind = text(entry, "type")
    return (
        text(entry, "server_label")
        or text(member(entry, "function") or entry, "name")
        or _CALLED_AS.get(kind, kind)
    )


def _allowed(choice: Any) -> frozenset[str] | None:
    if type(choice) is not dict:
        return frozenset() if choice == "none" else None
    if choice.get("type") == "allowed_tools":
        return frozenset(map(_name, entries(choice.get("tools"))))
    # Forcing a provider-run tool excludes nothing: the model goes on once it has run.
    is_forced = choice.get("type") in ("function", "custom") or _name(choice) in _FORCED_BUILTINS
    return frozenset([_name(choice)]) if is_forced else None
