"""The keywords that look at one value and involve no subschema."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jsonschema_rs

from .nodes import Node, Test
from .values import KINDS, fingerprint

BOUNDS = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum")
_SIZED = {"Length": "string", "Items": "array", "Properties": "object"}


def tests_for(node: Node, kind: str) -> tuple[Test, ...]:
    """The node's own assertions that a value of this kind could fail, `type` first."""
    tests = node.tests.get(kind)
    if tests is None:
        keywords = sorted(node.assertions, key="type".__ne__)
        made = [(keyword, _test(node, keyword, kind)) for keyword in keywords]
        tests = node.tests[kind] = tuple((keyword, test) for keyword, test in made if test)
    return tests


def excluded_by(node: Node, kind: str) -> str | None:
    """The keyword, if any, that rules out every value of this kind."""
    return next((keyword for keyword, test in tests_for(node, kind) if test is _never), None)


def choices_of(node: Node, keyword: str, kind: str) -> list[Any]:
    """The values of this kind that `enum` or `const` allows."""
    choices = node.assertions[keyword] if keyword == "enum" else [node.assertions[keyword]]
    return [choice for choice in choices if KINDS[type(choice)] == kind]


def missing_key(node: Node, keyword: str, value: Any) -> str:
    """The first key that `required` or `dependentRequired` asks for in vain."""
    if keyword not in ("required", "dependentRequired"):
        return ""
    rule = node.assertions[keyword]
    wanted = rule if keyword == "required" else [name for key in rule if key in value for name in rule[key]]
    return str(next(name for name in wanted if name not in value))


def _test(node: Node, keyword: str, kind: str) -> Callable[[Any], object] | None:
    rule = node.assertions[keyword]
    if keyword == "type":
        return _type_test([rule] if type(rule) is str else rule, kind)
    if keyword in ("enum", "const"):
        return _choice_test(choices_of(node, keyword, kind), kind)
    if _SIZED.get(keyword[3:]) == kind:
        return (
            (lambda value: len(value) >= rule) if keyword[:3] == "min" else lambda value: len(value) <= rule
        )
    match kind, keyword:
        case "number", _ if keyword in BOUNDS or keyword == "multipleOf":
            return _library_test(keyword, rule)
        case "string", "pattern":
            return node.patterns[rule].matches
        case "array", "uniqueItems" if rule:
            return lambda value: len(value) < 2 or len(set(map(fingerprint, value))) == len(value)
        case "object", "required":
            required = frozenset(rule)
            return lambda value: value.keys() >= required
        case "object", "dependentRequired":
            return lambda value: all(name in value for key in rule if key in value for name in rule[key])
    return None


def _never(_value: Any) -> bool:
    return False


def _type_test(types: list[str], kind: str) -> Callable[[Any], object] | None:
    if kind in types:
        return None
    return _library_test("type", "integer") if kind == "number" and "integer" in types else _never


def _choice_test(choices: list[Any], kind: str) -> Callable[[Any], object]:
    if not choices:
        return _never
    if kind == "string":
        return frozenset(choices).__contains__
    fingerprints = frozenset(map(fingerprint, choices))
    return lambda value: fingerprint(value) in fingerprints


@lru_cache(maxsize=1024, typed=True)
def _library_test(keyword: str, rule: Any) -> Callable[[Any], bool]:
    return jsonschema_rs.Draft202012Validator({keyword: rule}, offline=True).is_valid
