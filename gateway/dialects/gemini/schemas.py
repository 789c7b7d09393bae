"""Gemini's own schema form, a protobuf subset of OpenAPI, as JSON Schema."""

from contextlib import suppress
from typing import Any

import orjson

from gateway.dialects.gemini.proto import snake_case
from gateway.wire.documents import Json

_TYPES = ("type_unspecified", "string", "number", "integer", "boolean", "array", "object", "null")
_COUNTS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")
_ONE_SCHEMA = ("items", "additionalProperties")
_SCHEMA_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")
_KEYWORDS = {
    **{snake_case(keyword): keyword for keyword in (*_COUNTS, *_ONE_SCHEMA, *_SCHEMA_LISTS)},
    "type_": "type",
    "ref": "$ref",
    "defs": "$defs",
}


def as_json_schema(schema: Any) -> Any:
    if type(schema) is not dict:
        return schema
    converted: Json = {}
    for name, value in schema.items():
        keyword = _KEYWORDS.get(name) or name
        # Serialisers that print every field give the unset ones these values.
        if value is not None and value != [] and value != "":
            converted[keyword] = _convert(keyword, value)
    for keyword in _COUNTS:
        if converted.get(keyword) == 0:
            del converted[keyword]
    if converted.get("type") == _TYPES[0]:
        del converted["type"]
    if converted.get("type") in ("integer", "number", "boolean") and type(converted.get("enum")) is list:
        converted["enum"] = list(map(_unquoted, converted["enum"]))
    return converted


def _convert(keyword: str, value: Any) -> Any:
    if keyword == "type":
        return list(map(_type, value)) if type(value) is list else _type(value)
    if keyword in _COUNTS:
        return _unquoted(value)
    if keyword in _ONE_SCHEMA:
        return as_json_schema(value)
    if keyword in _SCHEMA_LISTS and type(value) is list:
        return list(map(as_json_schema, value))
    if keyword in ("properties", "$defs") and type(value) is dict:
        return {name: as_json_schema(schema) for name, schema in value.items()}
    if keyword == "$ref" and type(value) is str:
        return value.replace("#/defs/", "#/$defs/", 1)
    return value


def _type(value: Any) -> Any:
    if type(value) is int and 0 <= value < len(_TYPES):
        return _TYPES[value]
    return value.lower() if type(value) is str else value


def _unquoted(value: Any) -> Any:
    """Protobuf writes 64-bit counts, and every member of an enum, as strings."""
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(value)
    return value
