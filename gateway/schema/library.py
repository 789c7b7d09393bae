"""Whole values judged by jsonschema-rs in one call, when that call is sure to be short."""

from typing import Any

import jsonschema_rs

from .nodes import IN_PLACE, Node, post_order
from .patterns import CALL_BUDGET_NS, regex_options

_MAX_BULK = 40_000  # about a microsecond of compiling each
_MAX_HEIGHT = 40  # the library refuses deep schemas, and recurses on the C stack

# Worst cases in nanoseconds for each character of the value's text, rounded well up.
_VISIT = 25
_PER_NAME = 10
_PER_CHOICE = 100
_KEYWORD_WEIGHTS = {
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "const"), 100),
    "multipleOf": 2_000,
    "uniqueItems": 20_000,  # quadratic on numbers that share a hash
}
_ONE_OF_A_KIND = frozenset(("properties", "additionalProperties", "prefixItems", "items"))
_OPTIONS = regex_options()


def weigh(root: Node) -> None:
    """Give each node its `weight` (time to judge), `bulk` (time to compile) and `height`.

    Those of a recursive schema stay infinite, as the library can take exponential time on one.
    """
    for node in post_order(root, lambda node: [child for _, child in node.children()], set()):
        weight, bulk = _own_cost(node)
        heaviest_member = height = 0.0
        for keyword, child in node.children():
            bulk += child.bulk
            height = max(height, child.height)
            if keyword in _ONE_OF_A_KIND:
                heaviest_member = max(heaviest_member, child.weight)
            else:
                weight += child.weight
        weight += heaviest_member
        if "unevaluatedProperties" in node.one or "unevaluatedItems" in node.one:
            # The library goes over the subschemas again at each level, to learn what they evaluated.
            passes = 2 + height * any(keyword in IN_PLACE for keyword, _ in node.children())
            weight, bulk = weight * passes, bulk * passes
        node.weight, node.bulk, node.height = weight, bulk, height + 1


def _own_cost(node: Node) -> tuple[float, float]:
    names = len(node.named.get("properties", ())) + len(node.named.get("dependentSchemas", ()))
    weight, bulk = float(_VISIT), 5.0
    for keyword, value in node.assertions.items():
        weight += _KEYWORD_WEIGHTS.get(keyword, 0)
        if keyword == "required":
            names += len(value)
        elif keyword == "dependentRequired":
            names += len(value) + sum(map(len, value.values()))
        elif keyword in ("enum", "const"):
            choices = value if keyword == "enum" else [value]
            weight += sum(1 if type(choice) is str else _PER_CHOICE for choice in choices)
            bulk += len(repr(value)) / 10
    for pattern in node.patterns.values():
        # The library takes a pattern that ran out of backtracking for one that does not match.
        weight += float("inf") if pattern.syntax.backtracks else _VISIT + pattern.ns_per_character
        bulk += 300 + pattern.bulk
    return weight + names * _PER_NAME, bulk + names


class Library:
    """The validators of one schema, compiled on first use until they have used up their room."""

    def __init__(self, room: float) -> None:
        self._room = room
        self._validators: dict[tuple[Node, bool], jsonschema_rs.Validator | None] = {}

    def verdict(self, node: Node, value: Any, size: float, *, each: bool = False) -> bool | None:
        """Judge a value whose text is at most `size` long, or `each` item of it. None if that is unsafe."""
        if not node.weight * size <= CALL_BUDGET_NS:
            return None
        try:
            validator = self._validators[node, each]
        except KeyError:
            validator = self._validators[node, each] = self._compile(node, each)
        try:
            return validator.is_valid(value) if validator else None
        except ValueError:  # a lone surrogate
            return None

    def _compile(self, node: Node, each: bool) -> jsonschema_rs.Validator | None:
        if node.bulk > min(_MAX_BULK, self._room) or node.height > _MAX_HEIGHT:
            return None
        self._room -= node.bulk
        schema = {"items": _written_out(node)} if each else _written_out(node)
        try:
            return jsonschema_rs.Draft202012Validator(schema, pattern_options=_OPTIONS, offline=True)
        except ValueError:  # a lone surrogate, or a constant nested too deep
            return None


def _written_out(node: Node) -> Any:
    if node.never:
        return False
    schema = dict(node.assertions)
    for keyword, child in node.one.items():
        schema[keyword] = _written_out(child)
    for keyword, children in node.many.items():
        schema[keyword] = list(map(_written_out, children))
    for keyword, by_name in node.named.items():
        schema[keyword] = {name: _written_out(child) for name, child in by_name.items()}
    if "pattern" in schema:
        schema["pattern"] = node.patterns[schema["pattern"]].source
    if "patternProperties" in schema:
        by_source = schema["patternProperties"]
        schema["patternProperties"] = {node.patterns[key].source: by_source[key] for key in by_source}
    return {"anyOf": [{"type": "null"}, schema]} if node.nullable else schema
