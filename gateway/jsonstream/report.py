"""For each constraint of a schema, whether a prefix can fail it or only a complete value, and why."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from gateway.schema import CompiledSchema
from gateway.schema.assertions import BOUNDS
from gateway.schema.nodes import Node, post_order

from .prefixes import obstacle


class Timing(Enum):
    EARLY = "early"
    AT_COMPLETION = "at completion"
    NEVER = "not checked"


@dataclass(frozen=True, slots=True)
class Constraint:
    """One keyword of the subschema at `location`, a JSON Pointer into the schema."""

    location: str
    keyword: str
    timing: Timing
    reason: str


_FOLLOWED = {
    "properties": "each member is followed as it arrives",
    "patternProperties": "each member is followed once its key has ended",
    "additionalProperties": "judged as soon as a key has ended",
    "prefixItems": "each item is followed as it arrives",
    "items": "each item is followed as it arrives",
    "allOf": "every branch is followed",
    "anyOf": "fails once every branch is dead",
    "oneOf": "fails once every branch is dead; that only one holds is judged at completion",
}
_EARLY = {
    **_FOLLOWED,
    "$ref": "the subschema that it names is followed",
    "false": "no value is allowed",
    "type": "the first byte tells the type",
    "enum": "fails once no choice starts this way; a number is judged at its end",
    "const": "fails at the first difference; a number is judged at its end",
    "propertyNames": "judged as soon as a key has ended",
    "maxLength": "fails at the first character too many",
    "maxItems": "fails at the first item too many",
    "maxProperties": "fails at the first key too many",
    "pattern": "an anchored pattern fails once no match starts this way",
}
_LATE = {
    **dict.fromkeys(BOUNDS, "an exponent may yet change the number"),
    **dict.fromkeys(("minLength", "minItems", "minProperties"), "more may yet arrive"),
    **dict.fromkeys(("required", "dependentRequired"), "the key may yet arrive"),
    **dict.fromkeys(("contains", "minContains"), "a matching item may yet arrive"),
    "multipleOf": "more digits may yet change the number",
}


def report_on(schema: CompiledSchema, plain_decimals: bool) -> list[Constraint]:
    def followed(node: Node) -> list[Node]:
        return [child for keyword, child in node.children() if keyword in _FOLLOWED]

    streamed = set(post_order(schema.root, followed, set()))
    found = [
        Constraint(node.location, keyword, *_timing(node, keyword, node in streamed, plain_decimals))
        for node in sorted(schema.nodes, key=lambda node: node.location.split("/"))
        for keyword in _keywords(node)
    ]
    return list(dict.fromkeys(found))


def _keywords(node: Node) -> Iterator[str]:
    yield from node.assertions
    yield from node.named
    yield from node.one
    for keyword, children in node.many.items():
        for child in children:
            written_here = child.location.startswith(f"{node.location}/{keyword}/")
            yield keyword if written_here or keyword != "allOf" else "$ref"
    yield from node.ignored
    if node.never and not node.location:
        yield "false"


def _timing(node: Node, keyword: str, streamed: bool, plain_decimals: bool) -> tuple[Timing, str]:
    if keyword in node.ignored:
        return Timing.NEVER, "an annotation, or a keyword that this draft does not apply here"
    if not streamed:
        return Timing.AT_COMPLETION, "it lies under a keyword that needs the whole key or value"
    if keyword == "pattern" and (reason := obstacle(node.patterns[node.assertions[keyword]])):
        return Timing.AT_COMPLETION, reason
    if keyword in BOUNDS and plain_decimals:
        return Timing.EARLY, "without exponents, each digit narrows the number"
    if keyword == "type" and "integer" in node.assertions[keyword] and not plain_decimals:
        return Timing.EARLY, f"{_EARLY[keyword]}; that a number is whole is judged at its end"
    if keyword in _EARLY:
        return Timing.EARLY, _EARLY[keyword]
    return Timing.AT_COMPLETION, _LATE.get(keyword, "it needs the whole value")
