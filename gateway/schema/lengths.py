"""How much of a long string a schema can see."""

from collections.abc import Iterable
from math import inf

from .nodes import IN_PLACE, Node, post_order

_COMPARING = ("enum", "const", "uniqueItems")
_NOT_ON_ANY_MEMBER = IN_PLACE | {"properties", "propertyNames"}


def telling_length(root: Node, path: Iterable[str | int]) -> float:
    """All strings longer than this, put at `path`, leave the document with the same faults."""
    nodes = _with_those_in_place([root])
    for token in path:
        if _uses(nodes, *_COMPARING):
            return inf
        nodes = _with_those_in_place(child for node in nodes for child in _may_apply(node, token))
    if _uses(nodes, "pattern", *_COMPARING):
        return inf
    bounds = (node.assertions.get(keyword, 0) for node in nodes for keyword in ("minLength", "maxLength"))
    return max(bounds, default=0)


def _may_apply(node: Node, token: str | int) -> list[Node]:
    """The subschemas for this member or item, and perhaps some more."""
    named = node.named.get("properties", {}).get(token) if isinstance(token, str) else None
    others = [child for keyword, child in node.children() if keyword not in _NOT_ON_ANY_MEMBER]
    return [named, *others] if named else others


def _with_those_in_place(nodes: Iterable[Node]) -> list[Node]:
    seen: set[Node] = set()
    return [found for node in nodes for found in post_order(node, Node.in_place, seen)]


def _uses(nodes: list[Node], *keywords: str) -> bool:
    return any(keyword in node.assertions for node in nodes for keyword in keywords)
