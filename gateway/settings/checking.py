"""Checking settings against `schema.json`, with errors in the user's own terms."""

import json
from collections.abc import Iterable, Sequence
from datetime import date, time
from difflib import get_close_matches
from functools import cache
from math import isfinite
from pathlib import Path
from typing import Any

from gateway.settings.model import SettingsError
from gateway.wire.documents import Json
from gateway.wire.faults import printable

_TYPE_NAMES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a table",
}


@cache
def _schema() -> Json:
    schema: Json = json.loads(Path(__file__).with_name("schema.json").read_bytes())
    return schema


def definition(path: Sequence[str]) -> Json:
    """The schema of the setting at `path`. Raises SettingsError if there is no such setting."""
    node = _schema()
    for depth, name in enumerate(path):
        child = node.get("properties", {}).get(name) or node.get("additionalProperties") or node.get("items")
        if not child:
            raise _unknown(path[:depth], name, node)
        node = _resolved(child)
    return node


def check(values: Json) -> None:
    import fastjsonschema  # only those who write settings pay for compiling the schema

    try:
        fastjsonschema.validate(_schema(), values, use_default=False)
    except fastjsonschema.JsonSchemaValueException as error:
        raise _explained(error) from None
    _check_toml_types(values, [])


def _check_toml_types(value: Any, path: list[str]) -> None:
    """TOML has values that JSON Schema knows nothing of."""
    setting = printable(".".join(path))
    if isinstance(value, dict | list):
        for name, child in value.items() if isinstance(value, dict) else enumerate(value):
            _check_toml_types(child, [*path, str(name)])
    elif isinstance(value, date | time):
        raise SettingsError(f"{setting} must be in quotes: JSON has no dates")
    elif type(value) is float and not isfinite(value):
        raise SettingsError(f"{setting} must be a finite number")
    elif type(value) is float and "schema" not in path and definition(path)["type"] == "integer":
        raise SettingsError(f"{setting} must be {_TYPE_NAMES['integer']}")


def nearest(word: str, choices: Iterable[str]) -> str:
    return get_close_matches(word, list(choices), n=1, cutoff=0)[0]


def _resolved(node: Json) -> Json:
    resolved: Json = _schema()["definitions"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
    return resolved


def _unknown(parents: Sequence[str], name: str, node: Json) -> SettingsError:
    properties = node.get("properties", {})
    known = {each: each for each in properties}
    for table, child in properties.items():  # the right name in the wrong table is a common slip
        for inner in _resolved(child).get("properties", {}):
            known = dict.fromkeys([inner, f"{table}_{inner}"], f"{table}.{inner}") | known
    setting = printable(".".join([*parents, name]))
    if not known:
        return SettingsError(f"there is no setting {setting}: {'.'.join(parents)} is not a table")
    return SettingsError(
        f"there is no setting {setting}; the nearest is {'.'.join([*parents, known[nearest(name, known)]])}"
    )


def _explained(error: Any) -> SettingsError:
    """Values are never repeated: one may be a key."""
    path, rule, node = error.path[1:], error.rule, error.definition
    setting = ".".join(path)
    if rule == "additionalProperties":
        return _unknown(path, next(name for name in error.value if name not in node["properties"]), node)
    if rule == "required":
        return SettingsError(f"{setting} needs {' and '.join(node['required'])}")
    if "enum" in node:
        return SettingsError(f"{setting} must be {' or '.join(map(json.dumps, node['enum']))}")
    if rule == "type" and path[-1:] == ["rules"]:
        return SettingsError(f"{setting} must be a list, written as [[{setting}]] with two brackets")
    if rule == "type":
        return SettingsError(f"{setting} must be {_TYPE_NAMES[node['type']]}")
    if rule == "minLength":
        return SettingsError(f"{setting} must not be empty")
    return SettingsError(setting + error.message.removeprefix(error.name))
