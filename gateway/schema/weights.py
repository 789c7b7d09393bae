"""Upper bounds on what one call into the schema library can cost."""

from typing import Any

from .assertions import BOUNDS
from .nodes import IN_PLACE, Node, post_order
from .values import measure

INFINITE = float("inf")

# Worst cases in nanoseconds for each character of the value's text, rounded well up.
_VISIT = 25
_PER_NAME = 10
_PER_DIGIT = 50  # of a number or a constant in the schema
_KEYWORD_WEIGHTS = {
    "multipleOf": 5_000,
    "uniqueItems": 20_000,  # quadratic on numbers that share a hash
}
_ONE_OF_A_KIND = frozenset(("properties", "additionalProperties", "prefixItems", "items"))
_ON_ITEMS = frozenset(("prefixItems", "items", "contains"))
_MAX_RECURSIVE_NODES = 300
_MAX_LEVELS = 32


def weigh(nodes: list[Node]) -> None:
    """Give each node its `weight` (time to judge), `bulk` (time to compile) and `height`.

    Those of a recursive schema stay infinite: see `RecursiveWeights`.
    """
    seen: set[Node] = set()
    for node in (found for root in nodes for found in post_order(root, Node.subschemas, seen)):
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
        if node.tracks_evaluation:
            # The library goes over the subschemas again at each level, to learn what they evaluated.
            passes = 2 + height * bool(node.in_place())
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
            weight += sum(5 if type(choice) is str else _PER_DIGIT * len(repr(choice)) for choice in choices)
            bulk += len(repr(value)) / 10
        elif keyword in BOUNDS or keyword == "multipleOf":
            weight += _PER_DIGIT * (1 + len(repr(value)))
            bulk += len(repr(value)) / 2
    for pattern in node.patterns.values():
        weight += _VISIT + 4 * pattern.ns_per_character if pattern.predictable else INFINITE
        bulk += 300 + pattern.bulk
    return weight + names * _PER_NAME, bulk + names


class RecursiveWeights:
    """The weight of a recursive schema grows with the depth of the value, exponentially at worst."""

    def __init__(self, nodes: list[Node]) -> None:
        seen = {node for node in nodes if node.bulk < INFINITE}
        self.nodes = [found for node in nodes for found in post_order(node, Node.in_place, seen)]
        self._own = {node: _own_cost(node) for node in self.nodes}
        self.bulk = sum(
            self._own[node][1]
            + sum(child.bulk if child.bulk < INFINITE else 5 for child in node.subschemas())
            for node in self.nodes
        )
        self._levels: list[dict[Node, float]] = [dict.fromkeys(self.nodes, 0.0)]

    def weight(self, node: Node, value: Any) -> float:
        levels = measure([value], _MAX_LEVELS + 1)[1]
        if levels > _MAX_LEVELS or len(self.nodes) > _MAX_RECURSIVE_NODES:
            return INFINITE
        table = self._levels
        while len(table) <= levels:
            table = self._levels = [*table, self._above(table[-1])]
        return table[levels][node]

    def _above(self, below: dict[Node, float]) -> dict[Node, float]:
        """One level up. A value is an object or an array, never both, so the two are summed apart."""
        weights: dict[Node, list[float]] = {}
        for node in self.nodes:
            own = INFINITE if node.tracks_evaluation else self._own[node][0]
            total, heaviest = [own, own], [0.0, 0.0]
            for keyword, child in node.children():
                side = int(keyword in _ON_ITEMS)
                if keyword in IN_PLACE:
                    as_object, as_array = weights.get(child, (child.weight, child.weight))
                    total = [total[0] + as_object, total[1] + as_array]
                elif keyword in _ONE_OF_A_KIND:
                    heaviest[side] = max(heaviest[side], below.get(child, child.weight))
                else:
                    total[side] += below.get(child, child.weight)
            weights[node] = [total[0] + heaviest[0], total[1] + heaviest[1]]
        return {node: max(pair) for node, pair in weights.items()}
