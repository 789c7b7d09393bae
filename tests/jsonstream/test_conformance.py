"""The public conformance suites, fed whole, a byte at a time and in random pieces."""

import json

import pytest

from gateway.jsonstream import Problem
from gateway.schema import compile_schema
from gateway.schema.drafts import METASCHEMAS
from gateway.schema.judge import Judge
from tests.jsonstream.driving import agreed
from tests.reference import REFERENCE, needs_reference

pytestmark = needs_reference


def parsing_cases(prefix):
    paths = sorted((REFERENCE / "suites/json-parsing").glob(f"{prefix}_*.json"))
    return [(path.name, path.read_bytes()) for path in paths]


def test_documents_that_must_parse():
    cases = parsing_cases("y")
    assert len(cases) > 90
    for name, data in cases:
        outcome = agreed(data)
        if "duplicated_key" in name:
            assert outcome.error[0] is Problem.DUPLICATE_KEY
        else:
            assert (outcome.error, outcome.value) == (None, repr(json.loads(data))), name


def test_documents_that_must_not_parse():
    cases = parsing_cases("n")
    assert len(cases) > 180
    assert [name for name, data in cases if not agreed(data).error] == []


def test_documents_left_to_the_parser_have_one_outcome():
    for name, data in parsing_cases("i"):
        outcome = agreed(data)
        assert outcome.error or outcome.value == repr(json.loads(data)), name


def schema_cases(folder, draft):
    for path in sorted((REFERENCE / "suites/json-schema" / folder).glob("*.json")):
        for group in json.loads(path.read_bytes()):
            schema = group["schema"]
            if "localhost:1234" not in json.dumps(group):
                declared = {"$schema": METASCHEMAS[draft], **schema} if isinstance(schema, dict) else schema
                for case in group["tests"]:
                    yield f"{path.stem}: {group['description']}: {case['description']}", declared, case


@pytest.mark.parametrize(
    ("folder", "draft", "least"),
    [("draft2020-12", 2020, 1242), ("draft2019-09", 2019, 1100), ("draft7", 7, 800), ("draft4", 4, 500)],
)
def test_schema_suite(folder, draft, least):
    cases = list(schema_cases(folder, draft))
    assert len(cases) >= least
    wrong = []
    for name, schema, case in cases:
        # A violation is never withdrawn, so none at the end means that no prefix was called irrecoverable.
        outcome = agreed(json.dumps(case["data"]).encode(), schema)
        compiled = compile_schema(schema)
        in_steps = Judge(compiled.library).fault(compiled.root, case["data"])
        verdicts = {outcome.violation is None, in_steps is None, compiled.is_valid(case["data"])}
        if outcome.error or verdicts != {case["valid"]}:
            wrong.append(name)
    assert wrong == []
