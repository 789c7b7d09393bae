"""Which draft a schema is written in, and what its keywords are called in 2020-12."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import jsonschema_rs

from .errors import SchemaError
from .values import EXACT_FLOATS, pointer_to, without_surrogates

Built = TypeVar("Built")

METASCHEMAS = {
    2020: "https://json-schema.org/draft/2020-12/schema",
    2019: "https://json-schema.org/draft/2019-09/schema",
    7: "http://json-schema.org/draft-07/schema",
    6: "http://json-schema.org/draft-06/schema",
    4: "http://json-schema.org/draft-04/schema",
}
_BY_ADDRESS = {uri.partition("://")[2]: draft for draft, uri in METASCHEMAS.items()}
_MAX_EXPLAINED_BYTES = 100_000  # describing an error copies the schema once for each level above it

# Keywords by the shape of their value: one subschema, a list of them, a map of them, or none.
ONE = frozenset(
    [
        "additionalProperties",
        "propertyNames",
        "items",
        "contains",
        "not",
        "if",
        "then",
        "else",
        "unevaluatedProperties",
        "unevaluatedItems",
    ]
)
MANY = frozenset(("allOf", "anyOf", "oneOf", "prefixItems"))
NAMED = frozenset(("properties", "patternProperties", "dependentSchemas"))
ASSERTIONS = frozenset(
    [
        "type",
        "enum",
        "const",
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "multipleOf",
        "minLength",
        "maxLength",
        "pattern",
        "minItems",
        "maxItems",
        "uniqueItems",
        "minContains",
        "maxContains",
        "minProperties",
        "maxProperties",
        "required",
        "dependentRequired",
    ]
)

_APPLIED = ONE | MANY | NAMED | ASSERTIONS | {"$ref", "$dynamicRef", "$recursiveRef"}
_NO_CONSTRAINT = frozenset(
    [
        "$schema",
        "$id",
        "id",
        "$anchor",
        "$dynamicAnchor",
        "$recursiveAnchor",
        "$defs",
        "definitions",
        "$comment",
        "$vocabulary",
        "title",
        "description",
        "default",
        "examples",
        "deprecated",
        "readOnly",
        "writeOnly",
        "nullable",
        "dependencies",
    ]
)
_RENAMED = {
    "items": "prefixItems",
    "additionalItems": "prefixItems",
    "minimum": "exclusiveMinimum",
    "maximum": "exclusiveMaximum",
}
_SINCE = {
    **dict.fromkeys(("const", "contains", "propertyNames"), 6),
    **dict.fromkeys(("if", "then", "else"), 7),
    **dict.fromkeys(("unevaluatedProperties", "unevaluatedItems", "minContains", "maxContains"), 2019),
    **dict.fromkeys(("dependentSchemas", "dependentRequired", "$recursiveRef"), 2019),
    **dict.fromkeys(("prefixItems", "$dynamicRef"), 2020),
}


class DraftError(SchemaError):
    """Part of the schema is not valid under the draft being tried."""


def under_first_valid_draft(schema: Any, size: int, build: Callable[[int], Built]) -> tuple[int, Built]:
    """Build under the first draft in which the schema is valid, of the declared one, 2020-12, 7 and 4."""
    declared = schema.get("$schema") if type(schema) is dict else None
    first = _BY_ADDRESS.get(str(declared).partition("://")[2].rstrip("#"), 2020)
    where = ""
    for draft in dict.fromkeys((first, 2020, 7, 4)):
        if is_schema(schema, draft):
            try:
                return draft, build(draft)
            except DraftError as error:
                where = f" ({error})" if draft == first else where
    if not where and size <= _MAX_EXPLAINED_BYTES:
        where = _first_error(schema, first)
    raise SchemaError(f"the schema is valid under no draft{where}")


def is_schema(schema: Any, draft: int) -> bool:
    if type(schema) is not dict:
        return type(schema) is bool
    return _metaschema(draft).is_valid(_readable(schema))


@cache
def _metaschema(draft: int) -> jsonschema_rs.Validator:
    uri = METASCHEMAS[draft]
    return jsonschema_rs.validator_for({"$schema": uri, "$ref": uri}, validate_formats=False, offline=True)


def _readable(value: Any) -> Any:
    """A copy that is as valid as the original, without what the library cannot read or is slow to compare."""
    if type(value) is str:
        return value if value.isascii() else without_surrogates(value)
    if type(value) is dict:
        return {_readable(key): _readable(item) for key, item in value.items()}
    if type(value) is list:
        return list(map(_readable, value))
    if type(value) is int and abs(value) >= EXACT_FLOATS:
        return hash(hex(value)) % (EXACT_FLOATS // 2) * (1 if value > 0 else -1)
    return value


def _first_error(schema: Any, draft: int) -> str:
    if type(schema) is dict:
        try:
            _metaschema(draft).validate(_readable(schema))
        except jsonschema_rs.ValidationError as error:
            return f" (see {pointer_to(error.instance_path)[:200]!r})"
    return " (it is neither an object nor a boolean)"


def modernise(schema: dict[str, Any], draft: int) -> dict[str, Any]:
    """One schema object's own keywords, as 2020-12 would put them."""
    if draft < 2020:
        if draft <= 7 and "$ref" in schema:
            return {"$ref": schema["$ref"]}
        schema = {key: value for key, value in schema.items() if _SINCE.get(key, 0) <= draft}
        _modernise_tuple(schema)
        _modernise_bound(schema, "minimum", "exclusiveMinimum")
        _modernise_bound(schema, "maximum", "exclusiveMaximum")
    if "dependencies" in schema:
        rules = [
            {"dependentRequired" if type(rule) is list else "dependentSchemas": {key: rule}}
            for key, rule in schema["dependencies"].items()
        ]
        schema = {**schema, "allOf": [*schema.get("allOf", ()), *map(Modern, rules)]}
    return schema


def ignored_keywords(written: dict[str, Any], modern: dict[str, Any]) -> list[str]:
    """The keywords that an author may take for constraints, but that do nothing."""
    return [
        keyword
        for keyword in written
        if keyword not in _NO_CONSTRAINT
        and not (keyword in _APPLIED and keyword in modern)
        and not (modern is not written and _RENAMED.get(keyword) in modern)
    ]


class Modern(dict[str, Any]):
    """A schema object made here, whose own keywords are already those of 2020-12."""


def _modernise_tuple(schema: dict[str, Any]) -> None:
    if type(schema.get("items")) is list:
        schema["prefixItems"] = schema.pop("items")
        if "additionalItems" in schema:
            schema["items"] = schema.pop("additionalItems")


def _modernise_bound(schema: dict[str, Any], inclusive: str, exclusive: str) -> None:
    if type(schema.get(exclusive)) is bool and schema.pop(exclusive):
        schema[exclusive] = schema.pop(inclusive)
