"""One subschema in 2020-12 terms, with its references resolved."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from .patterns import Pattern

Test: TypeAlias = tuple[str, Callable[[Any], object]]

IN_PLACE = frozenset(("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas"))


class Node:
    """Subschemas sit in `one`, `many` or `named` under their keyword; a reference is one more `allOf`."""

    __slots__ = (
        "assertions",
        "bulk",
        "height",
        "ignored",
        "location",
        "many",
        "named",
        "never",
        "nullable",
        "one",
        "patterns",
        "shared",
        "tests",
        "weight",
    )

    def __init__(self, location: str = "", *, never: bool = False) -> None:
        self.location = location
        self.never = never
        self.nullable = False
        self.shared = False  # whether it can be asked twice about one value
        self.assertions: dict[str, Any] = {}
        self.ignored: list[str] = []  # keywords that look like constraints, and are not
        self.one: dict[str, Node] = {}
        self.many: dict[str, list[Node]] = {}
        self.named: dict[str, dict[str, Node]] = {}
        self.patterns: dict[str, Pattern] = {}
        self.tests: dict[str, tuple[Test, ...]] = {}  # by kind of value, made on first use
        # What one library call on it can cost. See `weights.weigh`.
        self.weight = self.bulk = self.height = float("inf")

    def children(self) -> Iterator[tuple[str, "Node"]]:
        yield from self.one.items()
        for keyword, nodes in self.many.items():
            for node in nodes:
                yield keyword, node
        for keyword, by_name in self.named.items():
            for node in by_name.values():
                yield keyword, node

    def subschemas(self) -> list["Node"]:
        return [child for _, child in self.children()]

    def in_place(self) -> list["Node"]:
        """The subschemas that apply to the same value as this one."""
        return [child for keyword, child in self.children() if keyword in IN_PLACE]

    @property
    def tracks_evaluation(self) -> bool:
        return "unevaluatedProperties" in self.one or "unevaluatedItems" in self.one

    def for_member(self, key: str) -> list[tuple[str, "Node"]]:
        """The subschemas that a member's value must satisfy, each with the keyword that says so."""
        found = []
        if key in self.named.get("properties", ()):
            found.append(("properties", self.named["properties"][key]))
        if "patternProperties" in self.named:
            for source, node in self.named["patternProperties"].items():
                if self.patterns[source].matches(key):
                    found.append(("patternProperties", node))
        if not found and "additionalProperties" in self.one:
            found.append(("additionalProperties", self.one["additionalProperties"]))
        return found

    def for_item(self, index: int) -> list[tuple[str, "Node"]]:
        prefix = self.many.get("prefixItems", ())
        if index < len(prefix):
            return [("prefixItems", prefix[index])]
        return [("items", self.one["items"])] if "items" in self.one else []


def post_order(root: Node, children: Callable[[Node], list[Node]], seen: set[Node]) -> Iterator[Node]:
    """Each node not yet seen, after all its children but those that lead back to it."""
    if root in seen:
        return
    seen.add(root)
    stack = [(root, iter(children(root)))]
    while stack:
        for child in stack[-1][1]:
            if child not in seen:
                seen.add(child)
                stack.append((child, iter(children(child))))
                break
        else:
            yield stack.pop()[0]
