"""An abridged string gets the verdict that the whole one would."""

import json
import random

import pytest

from gateway.jsonstream import Stream
from tests.jsonstream import generators
from tests.judging import split

LONG = "a" * 200_000
MARKED = LONG[:150_000] + "b" + LONG[150_001:]


def read(value, schema, size, **options):
    stream = Stream(schema, **options)
    for piece in split(json.dumps(value), size):
        stream.push(piece)
    stream.finish()
    return stream


@pytest.mark.parametrize(
    ("schema", "is_valid"),
    [
        ({"items": {"not": {"pattern": "b"}}}, False),
        ({"contains": {"pattern": "b"}}, True),
        ({"unevaluatedItems": {"$ref": "#/$defs/s"}, "$defs": {"s": {"pattern": "^a*$"}}}, False),
        ({"uniqueItems": True}, True),
        ({"not": {"const": [LONG, MARKED]}}, False),
        ({"items": {"enum": [LONG, MARKED]}}, True),
        ({"items": {"minLength": 200_000}}, True),
        ({"items": {"minLength": 200_001}}, False),
        ({"items": {"oneOf": [{"maxLength": 199_999}, {"minLength": 1}]}}, True),
        ({"if": {"items": {"maxLength": 100_000}}, "then": False}, True),
    ],
)
def test_whatever_the_schema_can_see_is_kept(schema, is_valid):
    assert read([LONG, MARKED], schema, 5000, abridge=True).irrecoverable is not is_valid


def test_only_what_it_cannot_see_is_dropped():
    schema = {"properties": {"path": {"pattern": "b"}, "text": {"minLength": 1}}}
    value = read({"path": MARKED, "text": MARKED, MARKED: 1}, schema, 5000, abridge=True).value()
    assert (value["path"], value[MARKED]) == (MARKED, 1) and len(value["text"]) < 80_000
    assert read({"text": MARKED}, schema, 5000).value() == {"text": MARKED}


def test_generated_schemas_find_the_same_fault(monkeypatch):
    monkeypatch.setattr("gateway.jsonstream.parser._LONG_STRING", 0)
    monkeypatch.setattr("gateway.jsonstream.parser._MAX_RECENT", 0)
    rng, abridged = random.Random(0), 0
    for _ in range(400):
        schema = generators.schema(rng)
        for value in (generators.value(rng) for _ in range(8)):
            short, whole = read(value, schema, 1, abridge=True), read(value, schema, 1)
            assert short.violation == whole.violation, (schema, value)
            abridged += short.value() != whole.value()
    assert abridged > 100
