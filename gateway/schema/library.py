"""Whole values judged by jsonschema-rs in one call, when that call is sure to be short."""

from functools import cached_property
from typing import Any

import jsonschema_rs

from .nodes import Node
from .patterns import CALL_BUDGET_NS, regex_options
from .weights import INFINITE, RecursiveWeights

_MAX_BULK = 40_000  # about a microsecond of compiling each
_MAX_HEIGHT = 40  # the library refuses deep schemas, and recurses on the C stack
_MAX_MEASURED = 1 << 20
_OPTIONS = regex_options()


class Library:
    """The validators of one schema, compiled on first use until they have used up their room."""

    def __init__(self, nodes: list[Node], room: float) -> None:
        self._nodes = nodes
        self._room = room
        self._validators: dict[tuple[Node, bool], jsonschema_rs.Validator | None] = {}

    @cached_property
    def _recursive(self) -> RecursiveWeights:
        return RecursiveWeights(self._nodes)

    def verdict(self, node: Node, value: Any, size: float, *, each: bool = False) -> bool | None:
        """Judge a value whose text is at most `size` long, or `each` item of it. None if that is unsafe."""
        weight = node.weight
        if node.bulk == INFINITE and size < _MAX_MEASURED:
            weight = self._recursive.weight(node, value)
        if not weight * size <= CALL_BUDGET_NS:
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
        recursive = self._recursive.nodes if node.bulk == INFINITE else []
        bulk = self._recursive.bulk if recursive else node.bulk
        if bulk > min(_MAX_BULK, self._room):
            return None
        self._room -= bulk
        try:
            schema = {"items": _mention(node)} if each else _mention(node)
            if recursive:
                schema["$defs"] = {str(id(target)): _written_out(target) for target in recursive}
            return jsonschema_rs.Draft202012Validator(schema, pattern_options=_OPTIONS, offline=True)
        except ValueError:  # a lone surrogate, or too deep
            return None


def _mention(node: Node) -> Any:
    if node.bulk == INFINITE:
        return {"$ref": f"#/$defs/{id(node)}"}
    if node.height > _MAX_HEIGHT:
        raise ValueError
    return _written_out(node)


def _written_out(node: Node) -> Any:
    if node.never:
        return False
    schema = dict(node.assertions)
    for keyword, child in node.one.items():
        schema[keyword] = _mention(child)
    for keyword, children in node.many.items():
        schema[keyword] = list(map(_mention, children))
    for keyword, by_name in node.named.items():
        schema[keyword] = {name: _mention(child) for name, child in by_name.items()}
    if "pattern" in schema:
        schema["pattern"] = node.patterns[schema["pattern"]].source
    if "patternProperties" in schema:
        by_source = schema["patternProperties"]
        schema["patternProperties"] = {node.patterns[key].source: by_source[key] for key in by_source}
    return {"anyOf": [{"type": "null"}, schema]} if node.nullable else schema
