"""`[guard]` and `[[rules]]` as the guard's policy."""

from dataclasses import replace

from gateway.guard import WARNABLE, Policy, Rule
from gateway.schema import SchemaError, compile_schema
from gateway.settings.checking import nearest
from gateway.settings.model import SettingsError
from gateway.wire.documents import Json
from gateway.wire.faults import Reason, printable


def overridden(policy: Policy, table: Json, prefix: str = "") -> Policy:
    """`policy` with the `guard` and `rules` of a table. Its rules, if it has any, replace the others."""
    changes = dict(table.get("guard", {}))
    if "warn" in changes:
        changes["warn"] = frozenset(_warnable(word, f"{prefix}guard.warn") for word in changes["warn"])
    if "validators" in changes:
        changes["validators"] = tuple(changes["validators"])
    if "rules" in table:
        changes["rules"] = tuple(_rule(rule, f"{prefix}rules.{at}") for at, rule in enumerate(table["rules"]))
    return replace(policy, **changes)


def _warnable(word: str, setting: str) -> Reason:
    if word in WARNABLE:
        return Reason(word)
    if word in list(Reason):
        raise SettingsError(f"{setting} cannot list {word}: such a response cannot be read or held")
    raise SettingsError(
        f"{setting} lists no known reason in '{printable(word)}'; the nearest is {nearest(word, WARNABLE)}"
    )


def _rule(table: Json, setting: str) -> Rule:
    name = printable(table.get("name") or table["tool"])
    deny = table.get("deny", False)
    if deny == ("schema" in table):
        raise SettingsError(f"{setting} ('{name}') needs either deny = true or a schema")
    try:
        return Rule(name, table["tool"], deny, None if deny else compile_schema(table["schema"]))
    except SchemaError as error:
        raise SettingsError(f"the schema of {setting} ('{name}') cannot be used: {error}") from None
