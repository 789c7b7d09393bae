"""Telling the output items that a client acts on from those that the provider does."""

from dataclasses import dataclass

from gateway.dialects.responses.offer import is_hosted
from gateway.wire.documents import Json, as_text
from gateway.wire.offer import Kind, Offer

_PROVIDER_ITEMS = frozenset(
    [
        "message",
        "reasoning",
        "reasoning_deadline",
        "current_time_reminder",
        "compaction",
        "additional_tools",
        "configuration_update",
        "web_search_call",
        "x_search_call",
        "file_search_call",
        "code_interpreter_call",
        "image_generation_call",
        "clock_call",
        "program",
        "mcp_call",
        "mcp_list_tools",
        "mcp_approval_response",
    ]
)
_BUILTIN_ARGUMENTS = {
    "shell_call": "action",
    "local_shell_call": "action",
    "apply_patch_call": "operation",
    "tool_search_call": "arguments",
    "computer_call": None,
    "video_read_call": None,
    "video_metadata_call": None,
}


@dataclass(frozen=True, slots=True)
class CallItem:
    kind: Kind
    name: str
    id: str
    member: str | None
    """The member that holds the arguments. None where they are the item's own members."""
    namespace: str | None = None
    known: bool = True


def is_known(item: Json) -> bool:
    kind = as_text(item.get("type"))
    return (
        kind in _PROVIDER_ITEMS
        or kind in _BUILTIN_ARGUMENTS
        or kind.endswith("_output")
        or kind == "custom_tool_call"
    )


def as_call(item: Json, offer: Offer) -> CallItem | None:
    kind = as_text(item.get("type"))
    if kind in _PROVIDER_ITEMS or kind.endswith("_output"):
        return None
    call_id = as_text(item.get("call_id"))
    if kind in ("function_call", "custom_tool_call"):
        return _named_call(item, call_id, offer)
    if kind == "mcp_approval_request":
        name, server = as_text(item.get("name")), as_text(item.get("server_label"))
        return CallItem(Kind.MCP, name, as_text(item.get("id")), "arguments", server)
    if kind not in _BUILTIN_ARGUMENTS:
        return (
            CallItem(Kind.BUILTIN, kind.removesuffix("_call"), call_id, None, known=False)
            if call_id
            else None
        )
    if _runs_at_provider(item, kind, offer):
        return None
    name = "video_read" if kind.startswith("video") else kind.removesuffix("_call")
    return CallItem(Kind.BUILTIN, name, call_id, _BUILTIN_ARGUMENTS[kind])


def _named_call(item: Json, call_id: str, offer: Offer) -> CallItem | None:
    name, namespace = as_text(item.get("name")), as_text(item.get("namespace")) or None
    kind, member = (Kind.FUNCTION, "arguments") if item["type"] == "function_call" else (Kind.CUSTOM, "input")
    # xAI reports its own searches as calls. One that bears a client tool's name, a client would run.
    is_search = call_id.startswith("xs_call_") and offer.find(Kind.HOSTED, None, "x_search")
    if is_search and all(tool.name != name for tool in offer.tools if tool.kind is not Kind.HOSTED):
        return None
    return CallItem(kind, name, call_id, member, namespace)


def _runs_at_provider(item: Json, kind: str, offer: Offer) -> bool:
    if kind == "shell_call":
        # A client that offered a shell of its own may not look at the item's environment.
        if offer.find(Kind.BUILTIN, None, "shell"):
            return False
        return is_hosted(item) if item.get("environment") else bool(offer.find(Kind.HOSTED, None, "shell"))
    if kind == "tool_search_call":
        return item.get("execution") == "server" or not (item.get("execution") or item.get("call_id"))
    return kind.startswith("video") and item.get("execution") != "client"
