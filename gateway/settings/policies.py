"""`[guard]` and `[[rules]]` as the guard's policy."""

from dataclasses import replace

from gateway.guard import WARNABLE, Policy, Rule
from gateway.schema import CompiledSchema, SchemaError, compile_schema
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
    schema = None if deny else _rule_schema(table["schema"], f"the schema of {setting} ('{name}')")
    return Rule(name, table["tool"], deny, schema)


def _rule_schema(written: Json, subject: str) -> CompiledSchema:
    try:
        schema = compile_schema(written)
    except SchemaError as error:
        raise SettingsError(f"{subject} cannot be used: {error}") from None
    # JSON Schema passes over a word that it does not know, so a slip would let every call through.
    for node in schema.nodes:
        if node.ignored:
            place = printable(f"{node.location}/{node.ignored[0]}")
            raise SettingsError(
                f"{subject} has '{place}', which checks nothing: correct it, or if it names an argument, "
                "put it under properties"
            )
    return schema
