import functools
import json
import socket

import pytest

from gateway.schema import Fault, SchemaError, SchemaLimitError, compile_schema, compiled
from gateway.schema.drafts import METASCHEMAS
from tests.reference import REFERENCE, needs_reference

DRAFT_7 = "http://json-schema.org/draft-07/schema#"


@pytest.mark.parametrize(
    ("schema", "draft", "good", "bad"),
    [
        ({"prefixItems": [{"type": "null"}]}, 2020, [None], [1]),
        ({"$schema": "urn:unknown", "type": "null"}, 2020, None, 1),
        ({"$schema": DRAFT_7, "prefixItems": [False], "maxItems": 1}, 7, [1], [1, 2]),
        ({"$schema": DRAFT_7.replace("http", "https"), "type": "null"}, 7, None, 1),
        ({"items": [{}], "additionalItems": False}, 7, [1], [1, 2]),
        ({"$schema": DRAFT_7, "type": "integer", "minimum": 0, "exclusiveMinimum": True}, 4, 1.0, 0),
        ({"dependencies": {"a": ["b"]}}, 2020, {"b": 1}, {"a": 1}),
        (
            {"$schema": DRAFT_7, "$ref": "#/definitions/L<a b>", "definitions": {"L<a b>": {"const": 1}}},
            7,
            1,
            2,
        ),
        ({"$ref": "#/components/a", "components": {"a": {"const": 1}}}, 2020, 1, 2),
        ({"$schema": DRAFT_7, "type": "string", "format": "email", "contentEncoding": "base64"}, 7, "?", 1),
        ({"properties": {"a": {"default": 1}}, "required": ["a"]}, 2020, {"a": 2}, {}),
        ({"type": "string", "enum": ["a"], "nullable": True}, 2020, None, "b"),
        ({"$schema": DRAFT_7, "$ref": "#/a", "a": {"type": "string"}, "nullable": True}, 7, None, 1),
        ({"properties": {"nullable": {"const": {"nullable": True}}}}, 2020, {}, {"nullable": None}),
        ({"const": 2**70, "description": "\ud800"}, 2020, 2**70, 2**70 + 1),
        ({"allOf": [{"$ref": "#"}], "type": "null"}, 2020, None, 1),
        ({"$ref": "#/$defs/a", "$defs": {"a": {"minimum": 0, "exclusiveMinimum": True}}}, 4, 1, 0),
    ],
    ids=range(17),
)
def test_drafts_and_dialects(schema, draft, good, bad):
    found = compile_schema(schema)
    assert (found.draft, found.is_valid(good), found.is_valid(bad)) == (draft, True, False)


def test_a_fault_says_where_and_why():
    schema = compile_schema({"items": {"properties": {"a": {"required": ["b"]}}}})
    assert schema.fault([{}] * 700 + [{"a": {}}]) == Fault("required", (700, "a"), "b")


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"properties": {"a": {"type": "text"}}}, "valid under no draft .see '/properties/a/type'"),
        ([], "neither an object nor a boolean"),
        ({"pattern": "("}, "not a valid regular expression"),
        ({"$ref": "#/nowhere"}, "leads nowhere"),
        ({"$ref": "#/a", "a": {"type": 1}}, "does not lead to a valid schema"),
        ({"$ref": "other.json"}, "never fetched"),
        ({"const": {1}}, "not JSON"),
    ],
)
def test_unusable_schemas(schema, message):
    with pytest.raises(SchemaError, match=message) as raised:
        compile_schema(schema)
    assert raised.type is SchemaError


@pytest.mark.parametrize("draft", METASCHEMAS.values())
@pytest.mark.parametrize("holder", ["$defs", "definitions", "dependentSchemas", "components"])
@pytest.mark.parametrize("bad", [{"enum": 1}, {"items": ""}, {"properties": []}, {"pattern": {}}, 7])
def test_a_bad_target_is_found_where_a_metaschema_does_not_look(draft, holder, bad):
    with pytest.raises(SchemaError, match="valid under no draft"):
        compile_schema({"$schema": draft, "$ref": f"#/{holder}/a", holder: {"a": bad}})


def test_nothing_is_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/schema"
        for schema in ({"$ref": address}, {"$defs": {"unused": {"$ref": address}}}):
            with pytest.raises(SchemaError, match="never fetched"):
                compile_schema(schema)
        assert compile_schema({"$schema": address}).is_valid(1)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def nested(levels):
    return functools.reduce(lambda inner, _: {"items": inner}, range(levels - 1), {})


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"description": "x" * (2 << 20)}, "bytes"),
        ({"enum": [*range(100_000)]}, "values"),
        (nested(201), "levels"),
        (nested(5000), "levels"),
        ({"anyOf": [{}] * 20_000}, "subschemas"),
        ({"pattern": "a" * 20_001}, "characters"),
        ({"pattern": "(" * 51 + ")" * 51}, "groups"),
        ({"pattern": "(a{1000}){1000}"}, "states"),
        ({"anyOf": [{"pattern": f"{n}a{{90000}}"} for n in range(12)]}, "states"),
        ({"pattern": "(?i)" + "[\x01-\U0010ffff]" * 100}, "states"),
        ({"pattern": "(?=a.)" * 3000}, "states"),
    ],
    ids=range(11),
)
def test_limits(schema, message):
    with pytest.raises(SchemaLimitError, match=message):
        compile_schema(schema)


def test_the_deepest_schema_works():
    assert compile_schema(nested(200)).is_valid([[[]]])


def test_the_cache_goes_by_content():
    schema = {"enum": [1]}
    first = compile_schema(schema)
    assert compile_schema({"enum": [1]}) is first
    schema["enum"][0] = True
    assert (first.is_valid(1), compile_schema(schema).is_valid(1)) == (True, False)


@pytest.mark.parametrize(("limit", "value"), [("MAX_CACHED_SCHEMAS", 5), ("MAX_CACHED_BYTES", 500_000)])
def test_the_cache_drops_what_was_used_longest_ago(monkeypatch, limit, value):
    monkeypatch.setattr(compiled, limit, value)
    idle, busy = compile_schema({"title": "idle"}), compile_schema({"title": "busy"})
    for n in range(20):
        compile_schema({"title": f"{limit} {n}"})
        assert compile_schema({"title": "busy"}) is busy
    assert compile_schema({"title": "idle"}) is not idle


@needs_reference
def test_every_recorded_schema_is_usable_and_far_from_the_limits():
    from gateway.dialects import DIALECTS, Target

    count = 0
    for path in (REFERENCE / "traffic").glob("*.jsonl"):
        for line in path.read_bytes().splitlines():
            exchange = json.loads(line)
            offer = DIALECTS[exchange["dialect"]].read_offer(exchange["request"] or {}, Target("", {}))
            for schema in (offer.output, *(tool.schema for tool in offer.tools)):
                if schema is not None:
                    count += 1
                    assert len(compile_schema(schema).nodes) < 1000, exchange["id"]
                    assert len(json.dumps(schema)) < compiled.MAX_SCHEMA_BYTES / 20
    assert count > 1000
