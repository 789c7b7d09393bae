"""The guarantees, against generated schemas and documents. The oracles are jsonschema-rs and `json`."""

import itertools
import json
import os
import random
from contextlib import suppress

import jsonschema_rs
import pytest

from gateway.jsonstream import (
    NumberProfile,
    ParseError,
    Problem,
    Stream,
    Syntax,
    Validation,
    closing_text,
    complete_json,
)
from gateway.schema import compile_schema
from gateway.schema.judge import Judge
from gateway.schema.values import pointer_to
from tests.jsonstream import generators
from tests.jsonstream.driving import agreed, run, scattered, singly

pytestmark = pytest.mark.parametrize("seed", range(int(os.environ.get("JSON_TEST_SEEDS", "3"))))


def test_the_verdict_is_the_librarys_however_the_input_is_split(seed):
    rng = random.Random(seed)
    verdicts = []
    for _ in range(120):
        schema = generators.schema(rng)
        oracle, compiled = jsonschema_rs.Draft202012Validator(schema, offline=True), compile_schema(schema)
        for _ in range(8):
            value = generators.value(rng)
            plain = rng.random() < 0.25
            text = generators.spell(rng, value, exponents=not plain)
            numbers = NumberProfile.PLAIN_DECIMAL if plain else NumberProfile.EXACT
            outcome = agreed(text.encode(), schema, numbers=numbers)
            verdicts.append(oracle.is_valid(value))
            # A violation is never withdrawn, so no prefix of a valid text was called irrecoverable.
            assert (outcome.error, outcome.violation is None) == (None, verdicts[-1]), (schema, text)
            assert (Judge(compiled.library).fault(compiled.root, value) is None) == verdicts[-1], (
                schema,
                text,
            )
    assert 0.2 < sum(verdicts) / len(verdicts) < 0.9


def test_shortcuts_over_long_arrays_agree_with_the_general_path(seed):
    rng = random.Random(seed)
    for _ in range(40):
        item = generators.schema(rng)
        rows = {"items": {"$id": "item", **item}, rng.choice(["maxItems", "minItems"]): rng.randrange(60)}
        if rng.random() < 0.3:
            rows["prefixItems"] = [True, {"type": ["array", "object"]}]
        oracle = jsonschema_rs.Draft202012Validator(item, offline=True)
        values = [generators.value(rng, 2) for _ in range(40)]
        values = [value for value in values if oracle.is_valid(value) or rng.random() < 0.05]
        schema = {"additionalProperties": rng.choice([rows, {"anyOf": [rows, {"maxItems": 20}]}])}
        data = generators.spell(rng, {"rows": values}).encode()
        data = generators.damage(rng, data) if rng.random() < 0.3 else data
        agreed(data, schema, max_depth=rng.choice([3, 4, 99, 99]), max_values=rng.choice([40, 999, 999]))


def strict_loads(data):
    def unique(pairs):
        if len(dict(pairs)) < len(pairs):
            raise ValueError
        return dict(pairs)

    return json.loads(data.decode(), object_pairs_hook=unique)


def test_damaged_documents_fail_alike_however_they_are_split(seed):
    rng = random.Random(seed)
    for _ in range(500):
        data = generators.damage(rng, generators.spell(rng, generators.value(rng)).encode())
        outcome = agreed(data, generators.schema(rng))
        if outcome.error and outcome.error[0] is Problem.TOO_LARGE:  # the damage made a vast exponent
            continue
        try:
            assert (outcome.error, outcome.value) == (None, repr(strict_loads(data))), data
        except ValueError:
            assert outcome.error, data


def test_text_split_between_surrogates_reads_like_its_utf8(seed):
    rng = random.Random(seed)
    for _ in range(200):
        schema, text = generators.schema(rng), generators.spell(rng, generators.value(rng))
        units = text.replace("😀", "\ud83d\ude00")
        assert agreed(units, schema) == run([text.encode()], schema)


def pointers(value, path=()):
    yield pointer_to(path)
    if isinstance(value, dict | list):
        for token, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from pointers(item, (*path, token))


def test_a_complete_path_never_changes_and_a_string_only_grows(seed):
    rng = random.Random(seed)
    for _ in range(120):
        value = generators.value(rng)
        data = generators.spell(rng, value).encode()
        data = generators.damage(rng, data) if rng.random() < 0.5 else data
        stream = Stream(generators.schema(rng), events=rng.random() < 0.5)
        settled, strings = {}, {}
        for piece in scattered(data, rng, rng.choice([2, 9, 100])):
            with suppress(ParseError):
                stream.push(piece)
            for pointer in pointers(value):
                status = stream.status(pointer)
                verdict = stream.validation(pointer)
                assert (status is Syntax.COMPLETE) == (verdict in (Validation.VALID, Validation.INVALID))
                if status is Syntax.COMPLETE or pointer in settled:
                    now = (status, repr(stream.value(pointer)), verdict)
                    assert settled.setdefault(pointer, now) == now
                with suppress(KeyError):
                    if isinstance(so_far := stream.value(pointer), str):
                        assert so_far.startswith(strings.get(pointer, ""))
                        strings[pointer] = so_far


def test_every_prefix_completes_to_the_value_so_far(seed):
    rng = random.Random(seed)
    for _ in range(80):
        text = generators.spell(rng, [generators.value(rng)])
        stream = Stream()
        for prefix, char in zip(itertools.accumulate(text), text, strict=True):
            stream.push(char)
            completed = complete_json(prefix)
            assert json.loads(completed) == stream.value(), prefix
            if completed.startswith(prefix):
                assert prefix + closing_text(prefix) == completed
            else:
                with pytest.raises(ParseError):
                    closing_text(prefix)
        assert completed == text


def test_a_pattern_never_dooms_the_prefix_of_a_match(seed):
    rng = random.Random(seed)
    matches = early = 0
    for _ in range(150):
        schema = {"pattern": "^" + generators.pattern(rng) + rng.choice(["", "$", "$"])}
        oracle = jsonschema_rs.Draft202012Validator(schema)
        for _ in range(25):
            string = "".join(rng.choices("aab1 é😀\n-\xa0", k=rng.randrange(5)))
            text = json.dumps(string).encode()
            violation = run(singly(text), schema).violation
            assert (violation is None) == oracle.is_valid(string), (schema, string)
            matches += violation is None
            early += violation is not None and violation.offset < len(text) - 1
    assert matches > 200
    assert early > 1000
