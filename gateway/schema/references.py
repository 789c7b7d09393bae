"""Where a reference leads. Only the schema itself and the standard metaschemas are ever looked in."""

from typing import Any, NamedTuple, NoReturn
from urllib.parse import unquote, urljoin

import jsonschema_rs

from .drafts import MANY, METASCHEMAS, NAMED, ONE, DraftError, is_schema
from .errors import SchemaError, SchemaLimitError
from .values import measure, member, pointer_to, tokens_of

MAX_REFERENCED_VALUES = 500_000  # targets can lie inside one another, and each is checked

ROOT_URI = "https://schema.invalid/"
REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")

_MAPS = NAMED | {"$defs", "definitions", "dependencies"}
_HOLDERS = ONE | MANY | {"additionalItems", "contentSchema"}


class Place(NamedTuple):
    """A subschema, with the base URI and the draft in force inside it."""

    schema: Any
    base: str
    draft: int
    location: str


class Resolver:
    def __init__(self, schema: Any, draft: int) -> None:
        self.places: dict[int, Place] = {}
        self.dynamic_anchors: dict[str, dict[str, Place]] = {}
        self._named: dict[str, Place] = {}
        self._mentioned: list[tuple[str, str]] = []
        self._checked = {id(schema)}
        self._checked_values = 0
        self._add_resource(Place(schema, ROOT_URI, draft, ""))
        while self._mentioned:  # a remote reference is refused even where nothing uses it
            self._resource(_join(*self._mentioned.pop())[0])

    def resolve(self, reference: str, base: str) -> Place:
        uri, fragment = _join(base, reference)
        resource = self._resource(uri)
        try:
            if fragment and not fragment.startswith("/"):
                return self._named[f"{resource.base}#{fragment}"]
            return self._follow(resource, fragment)
        except KeyError:
            raise SchemaError(f"the reference {reference[:200]!r} leads nowhere") from None

    def check(self, target: Place) -> None:
        """A metaschema skips keywords that it does not know: `components`, or `$defs` in draft 7."""
        if id(target.schema) in self._checked:
            return
        self._checked.add(id(target.schema))
        self._checked_values += measure([target.schema])[0]
        if self._checked_values > MAX_REFERENCED_VALUES:
            raise SchemaLimitError(f"the references lead to more than {MAX_REFERENCED_VALUES:,} values")
        if not is_schema(target.schema, target.draft):
            raise DraftError(f"the reference to {target.location[:200]!r} does not lead to a valid schema")

    def _follow(self, resource: Place, pointer: str) -> Place:
        target, around = resource.schema, resource
        for token in tokens_of(pointer):
            around = self.places.get(id(target), around)
            target = member(target, token)
        if id(target) in self.places:
            return self.places[id(target)]
        place = Place(target, around.base, around.draft, resource.location + pointer)
        self._index(place)
        return self.places.get(id(target), place)

    def _resource(self, uri: str) -> Place:
        if uri not in self._named:
            self._add_resource(_metaschema(uri))
        return self._named[uri]

    def _add_resource(self, place: Place) -> None:
        self._index(place)
        self._named.setdefault(place.base, self.places.get(id(place.schema), place))

    def _index(self, top: Place) -> None:
        pending = [top]
        while pending:
            place = pending.pop()
            if type(place.schema) is dict and id(place.schema) not in self.places:
                place = self._register(place)
                for path, child in _subschemas(place.schema):
                    pending.append(Place(child, place.base, place.draft, place.location + pointer_to(path)))

    def _register(self, place: Place) -> Place:
        schema = place.schema
        identifier = schema.get("id" if place.draft == 4 else "$id")
        if type(identifier) is str and not (place.draft <= 7 and "$ref" in schema):
            base, anchor = _join(place.base, identifier)
            place = place._replace(base=base)
            self._named.setdefault(f"{base}#{anchor}" if anchor else base, place)
        for keyword in ("$anchor", "$dynamicAnchor"):
            if type(schema.get(keyword)) is str:
                self._named[f"{place.base}#{schema[keyword]}"] = place
        if (name := dynamic_anchor(place)) is not None:
            self.dynamic_anchors.setdefault(place.base, {}).setdefault(name, place)
        self._mentioned += [(place.base, schema[key]) for key in REFERENCES if type(schema.get(key)) is str]
        self.places[id(schema)] = place
        return place


def dynamic_anchor(place: Place) -> str | None:
    """The name by which an outer resource can stand in for this one. That of 2019-09 is empty."""
    if type(place.schema) is not dict:
        return None
    if place.draft == 2019:
        return "" if place.schema.get("$recursiveAnchor") is True else None
    name = place.schema.get("$dynamicAnchor")
    return name if type(name) is str else None


def _subschemas(schema: dict[str, Any]) -> list[tuple[tuple[str | int, ...], Any]]:
    found: list[tuple[tuple[str | int, ...], Any]] = []
    for keyword, value in schema.items():
        if keyword in _MAPS and type(value) is dict:
            found += [((keyword, name), child) for name, child in value.items()]
        elif keyword in _HOLDERS and type(value) is list:
            found += [((keyword, index), child) for index, child in enumerate(value)]
        elif keyword in _HOLDERS:
            found.append(((keyword,), value))
    return found


def _join(base: str, reference: str) -> tuple[str, str]:
    address, _, fragment = reference.partition("#")
    try:
        return urljoin(base, address) if address else base, unquote(fragment)
    except ValueError:
        raise SchemaError(f"{reference[:200]!r} is not a URI reference") from None


def _metaschema(uri: str) -> Place:
    """One of the standard's own documents, which the schema library carries."""
    for draft, address in METASCHEMAS.items():
        if uri.startswith(address.removesuffix("schema")):
            registry = jsonschema_rs.Registry([(ROOT_URI, {"$ref": address})], retriever=_refuse)
            try:
                return Place(registry.resolver(ROOT_URI).lookup(uri).contents, uri, draft, uri + "#")
            except (jsonschema_rs.ReferencingError, ValueError):
                break
    raise _remote(uri.removeprefix(ROOT_URI))


def _refuse(uri: str) -> NoReturn:
    raise _remote(uri)


def _remote(uri: str) -> SchemaError:
    return SchemaError(f"the schema refers to {uri[:200]!r}, and remote references are never fetched")
