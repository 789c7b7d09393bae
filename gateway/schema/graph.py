"""Turn a schema document into linked nodes."""

from typing import Any, TypeAlias

from .drafts import ASSERTIONS, MANY, NAMED, ONE, Modern, ignored_keywords, modernise
from .errors import SchemaError, SchemaLimitError
from .nodes import IN_PLACE, Node, post_order
from .patterns import Pattern
from .references import REFERENCES, ROOT_URI, Place, Resolver, dynamic_anchor
from .values import pointer_to

MAX_SUBSCHEMAS = 20_000
MAX_TOTAL_PATTERN_BULK = 1_000_000
_LEAST_PATTERN_BULK = 800  # an engine and its caches, which even the smallest pattern needs

# For each dynamic anchor, the URI of the outermost resource entered so far that declares it.
Scope: TypeAlias = tuple[tuple[str, str], ...]


class Graph:
    """Every subschema that can apply. One that is reached in two dynamic scopes becomes two nodes."""

    def __init__(self, schema: Any, draft: int, *, has_references: bool) -> None:
        self.nodes: list[Node] = []
        self.pattern_bulk = 0
        self._patterns: dict[str, Pattern] = {}
        self._resolver = Resolver(schema, draft) if has_references else None
        self._made: dict[tuple[int, Scope], tuple[Node, Any]] = {}
        self._pending: list[tuple[Node, Place, Scope]] = []
        self.root = self._node(Place(schema, ROOT_URI, draft, ""), ())
        while self._pending:
            self._fill(*self._pending.pop())
        if has_references:
            _cut_loops(self.nodes)
        if any(node.tracks_evaluation for node in self.nodes):
            for node in self.nodes:
                node.shared = True

    def _node(self, place: Place, scope: Scope) -> Node:
        if self._resolver and type(place.schema) is dict:
            place = self._resolver.places.get(id(place.schema), place)
            if anchors := self._resolver.dynamic_anchors.get(place.base):
                scope = tuple(sorted((dict.fromkeys(anchors, place.base) | dict(scope)).items()))
            if made := self._made.get((id(place.schema), scope)):
                made[0].shared = True
                return made[0]
        if len(self.nodes) >= MAX_SUBSCHEMAS:
            raise SchemaLimitError(f"the schema has more than {MAX_SUBSCHEMAS:,} subschemas")
        node = Node(place.location, never=place.schema is False)
        self.nodes.append(node)
        if type(place.schema) is not bool:
            self._made[id(place.schema), scope] = node, place.schema
            self._pending.append((node, place, scope))
        return node

    def _fill(self, node: Node, place: Place, scope: Scope) -> None:
        def child(schema: Any, path: str) -> Node:
            return self._node(Place(schema, place.base, place.draft, f"{place.location}/{path}"), scope)

        keywords = place.schema if type(place.schema) is Modern else modernise(place.schema, place.draft)
        node.nullable = place.schema.get("nullable") is True
        for keyword, value in keywords.items():
            if keyword in ASSERTIONS:
                node.assertions[keyword] = value
            elif keyword in ONE:
                node.one[keyword] = child(value, keyword)
            elif keyword in MANY:
                children = [child(item, f"{keyword}/{index}") for index, item in enumerate(value)]
                node.many.setdefault(keyword, []).extend(children)
            elif keyword in NAMED:
                node.named[keyword] = {
                    name: child(item, keyword + pointer_to((name,))) for name, item in value.items()
                }
            elif keyword in REFERENCES and (keyword != "$recursiveRef" or place.draft == 2019):
                target = self._target(keyword, value, place, scope)
                node.many.setdefault("allOf", []).append(self._node(target, scope))
        node.ignored = ignored_keywords(place.schema, keywords)
        if "pattern" in keywords:
            self._add_pattern(node, keywords["pattern"])
        for source in keywords.get("patternProperties", ()):
            self._add_pattern(node, source)

    def _target(self, keyword: str, reference: Any, place: Place, scope: Scope) -> Place:
        assert self._resolver
        if type(reference) is not str:
            raise SchemaError(f"a {keyword} is not a string")
        target = self._resolver.resolve(reference, place.base)
        name = reference.partition("#")[2]
        if keyword != "$ref" and dynamic_anchor(target) == name and name in dict(scope):
            target = self._resolver.dynamic_anchors[dict(scope)[name]][name]
        self._resolver.check(target)
        return target

    def _add_pattern(self, node: Node, source: str) -> None:
        if source not in self._patterns:
            self._patterns[source] = Pattern(source)
            self.pattern_bulk += self._patterns[source].bulk + _LEAST_PATTERN_BULK
            if self.pattern_bulk > MAX_TOTAL_PATTERN_BULK:
                raise SchemaLimitError(f"the patterns expand to more than {MAX_TOTAL_PATTERN_BULK:,} states")
        node.patterns[source] = self._patterns[source]


def _cut_loops(nodes: list[Node]) -> None:
    """Drop each reference that returns to a schema without moving into the value: it adds nothing."""
    seen: set[Node] = set()
    done: set[Node] = set()
    anything = Node()
    nodes.append(anything)

    def unless_looping(child: Node) -> Node:
        return child if child in done else anything

    for root in nodes:
        for node in post_order(root, Node.in_place, seen):
            for keyword in IN_PLACE.intersection(node.one):
                node.one[keyword] = unless_looping(node.one[keyword])
            for keyword in IN_PLACE.intersection(node.many):
                node.many[keyword] = list(map(unless_looping, node.many[keyword]))
            for keyword in IN_PLACE.intersection(node.named):
                node.named[keyword] = {key: unless_looping(sub) for key, sub in node.named[keyword].items()}
            done.add(node)
