import json
import re
from decimal import Decimal
from fractions import Fraction

import pytest

from gateway.jsonstream import NumberProfile, Problem, Stream, Timing, Validation, Violation
from tests.jsonstream.driving import agreed, run

STRING = {"type": "string"}
UNION = {
    "oneOf": [
        {"properties": {"tag": {"const": "cat"}, "lives": {"type": "integer"}}},
        {"properties": {"tag": {"const": "car"}, "lives": False}},
    ]
}


def assert_doomed_by_its_last_character(schema, prefix, pointer, keyword, **options):
    assert agreed(prefix[:-1].encode() or b" ", schema, **options).violation is None
    violation = agreed(prefix.encode(), schema, **options).violation
    assert violation == Violation(pointer, keyword, len(prefix[:-1].encode()))


@pytest.mark.parametrize(
    ("schema", "prefix", "pointer", "keyword"),
    [
        ({"properties": {"a": STRING}}, '{"a": 1', "/a", "type"),
        ({"items": {"enum": ["red", "green"]}}, '["red", "gro', "/1", "enum"),
        ({"enum": [True, "x"]}, "f", "", "enum"),
        ({"const": {"a": [1, "b"]}}, '{"a": [1, "c', "/a/1", "const"),
        ({"enum": [{"a": 1}, {"b": 1}]}, '{"a": 1, "b"', "/b", "enum"),
        (
            {"properties": {"a": {}}, "additionalProperties": False},
            '{"a": 1, "b/"',
            "/b~1",
            "additionalProperties",
        ),
        ({"propertyNames": {"maxLength": 1}}, '{"ab"', "/ab", "propertyNames"),
        ({"maxLength": 3}, '"\\ud83d\\ude00é\\né', "", "maxLength"),
        ({"maxItems": 1}, "[1, [", "", "maxItems"),
        ({"maxProperties": 1}, '{"a": 1, "b"', "", "maxProperties"),
        ({"pattern": "^src/"}, '"sro', "", "pattern"),
        ({"pattern": r"^\d{2}$"}, '"123', "", "pattern"),
        ({"pattern": "^[a-z]*$"}, '"' + "a" * 900 + "!", "", "pattern"),
        ({"patternProperties": {"^x": STRING}}, '{"y": 1, "x1": [', "/x1", "type"),
        ({"prefixItems": [STRING], "items": False}, '["a", "', "/1", "items"),
        ({"allOf": [STRING, {"maxLength": 1}]}, '"ab', "", "maxLength"),
        ({"anyOf": [STRING, {"type": "null"}]}, "t", "", "type"),
        ({"anyOf": [{"maxLength": 1}, {"const": "abc"}]}, '"abx', "", "const"),
        (UNION, '{"tag": "cab', "/tag", "const"),
        (UNION, '{"lives": 9, "tag": "car', "/tag", "const"),
        (UNION, '{"tag": "car", "lives"', "/lives", "properties"),
        ({"type": "array", "items": {"$ref": "#"}}, "[[], [[{", "/1/0/0", "type"),
        ({"items": {"minimum": 5}}, "[4,", "/0", "minimum"),
        ({"items": {"not": {"const": "a"}}}, '["a"', "/0", "not"),
        ({"items": UNION}, "[{}", "/0", "oneOf"),
        (False, "[", "", "false"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_earliest_proof(schema, prefix, pointer, keyword):
    assert_doomed_by_its_last_character(schema, prefix, pointer, keyword)


def test_required_names_the_missing_key():
    schema = {"items": {"required": ["a", "b"]}}
    assert agreed('[{"a": 1}]', schema).violation == Violation("/0", "required", 8, "b")


def test_a_violation_survives_a_later_error_in_the_same_push():
    outcome = agreed('["abc\x01', {"items": {"maxLength": 2}})
    assert (outcome.violation.offset, outcome.error[2]) == (4, 5)


def test_each_path_has_its_own_status():
    stream = Stream({"additionalProperties": {"type": "string", "minLength": 2, "maxLength": 3}})
    seen = []
    for piece in ('{"a": 1, "b": "ok", ', '"c": "x', "y", "zz", '"'):
        stream.push(piece)
        seen.append(stream.validation("/c").name)
    assert seen == ["PENDING", "PENDING", "VALID_SO_FAR", "IRRECOVERABLE", "INVALID"]
    assert [stream.validation(pointer).name for pointer in ("/a", "/b", "")] == [
        "INVALID",
        "VALID",
        "IRRECOVERABLE",
    ]
    stream.push("}")
    assert (stream.irrecoverable, stream.validation()) == (True, Validation.INVALID)


def test_an_exact_number_is_pending_until_it_ends():
    stream = Stream({"maximum": 1})
    stream.push("1000")
    assert (stream.validation(), stream.irrecoverable) == (Validation.PENDING, False)
    stream.push("e-9 ")
    assert stream.validation() is Validation.VALID


@pytest.mark.parametrize(
    ("schema", "prefix"),
    [
        ({"maximum": 100}, "101"),
        ({"maximum": 1.5}, "1.501"),
        ({"exclusiveMaximum": 100}, "100"),
        ({"minimum": 1}, "-"),
        ({"minimum": 1}, "0"),
        ({"minimum": -5}, "-5.01"),
        ({"minimum": 2.5}, "2.4"),
        ({"enum": [1, 20]}, "21"),
        ({"type": "integer"}, "1.01"),
    ],
)
def test_plain_decimals_fail_early(schema, prefix):
    stream = Stream(schema, numbers=NumberProfile.PLAIN_DECIMAL)
    stream.push(prefix[:-1])
    assert not stream.irrecoverable
    stream.push(prefix[-1])
    assert stream.violation == Violation("", *schema, len(prefix) - 1)


def test_a_number_profile_is_never_ignored():
    assert run(["1000"], {"maximum": 100}, numbers="plain_decimal").violation.offset == 3
    with pytest.raises(ValueError, match="not a valid NumberProfile"):
        Stream(numbers="plain")


def test_plain_decimals_have_no_exponent():
    kind, _, offset = agreed("[1e0]", numbers=NumberProfile.PLAIN_DECIMAL).error
    assert (kind, offset) == (Problem.EXPONENT, 2)


SPELLINGS = (
    "0 -0.0 1.0 1000e-9 0.07 19.99 0.30000000000000004 1e23 100000000000000000000001 9007199254740993 "
    "9007199254740992.5 18446744073709551617 1e308 1e400 -1e400 1e-400 1.0000000000000000000001"
)


@pytest.mark.parametrize("text", SPELLINGS.split())
def test_numbers_are_judged_exactly(text):
    number = Fraction(Decimal(text))
    expectations = [({"type": "integer"}, number.denominator == 1)]
    for rule in (1, 0.01, 1e-6, 1e23, 2**53, 2**64 + 1, 1e308):
        bound = Fraction(repr(rule))
        expectations += [
            ({"minimum": rule}, number >= bound),
            ({"exclusiveMaximum": rule}, number < bound),
            ({"multipleOf": rule}, number % bound == 0),
            ({"enum": [rule, "x"]}, number == bound),
        ]
    for schema, valid in expectations:
        assert (agreed(f"[{text}]", {"items": schema}).violation is None) == valid, schema


def test_vast_exponents_are_judged_without_being_expanded():
    assert run(["1e99999999"], {"type": "integer", "minimum": 1, "multipleOf": 0.5}).violation is None
    assert run(["1e-99999999"], {"exclusiveMinimum": 0, "type": "integer"}).violation.keyword == "type"
    assert run(["[1e99999999, 10e99999998]"], {"uniqueItems": True}).violation.keyword == "uniqueItems"


@pytest.mark.parametrize(
    ("schema", "valid"),
    [
        ({"additionalProperties": {"minLength": 2, "maxLength": 2, "pattern": "^a.$"}}, True),
        ({"additionalProperties": {"maxLength": 1}}, False),
        ({"required": ["\udc00"], "properties": {"\udc00": {"const": "a\ud800"}}}, True),
        ({"properties": {"\udc00": {"enum": ["a\ud801"]}}}, False),
        ({"patternProperties": {"^.$": {"type": "null"}}}, False),
        ({"not": {"propertyNames": {"maxLength": 1}}}, False),
    ],
    ids=range(6),
)
def test_a_lone_surrogate_is_one_character(schema, valid):
    outcome = agreed('{"\\udc00": "a\\ud800"}', schema)
    assert (outcome.error, outcome.violation is None) == (None, valid)


@pytest.mark.parametrize("atom", [".", r"\s", r"\S", r"\w", r"\W", r"\d", r"\D", r"[^\s]", r"[^\W\d]"])
@pytest.mark.parametrize("tail", ["$", "+$", "(?:a|bc)?"])
def test_classes_mean_what_they_mean_in_the_library(atom, tail):
    codes = [*range(0x250), 0x660, 0x1680, 0x180E, *range(0x2000, 0x2070), 0x212A, 0x3000, 0xFEFF, 0x1F600]
    schema = {"pattern": f"^{atom}{tail}"}
    for char in map(chr, codes):
        early, whole = Stream(schema), Stream({"items": schema}, events=False)
        early.push(json.dumps(char)[:-1])
        whole.push(json.dumps([char]))
        assert early.irrecoverable == whole.irrecoverable, hex(ord(char))


@pytest.mark.parametrize("keyword", ["anyOf", "allOf"])
def test_branches_never_multiply(keyword):
    steps = {f"s{n}": {keyword: [{"$ref": f"#/$defs/s{n + 1}"}] * 2} for n in range(100)}
    schema = {"$ref": "#/$defs/s0", "$defs": {**steps, "s100": {"maxLength": 1}}}
    assert_doomed_by_its_last_character(schema, '"ab', "", "maxLength")
    assert agreed('"a"', schema).violation is None


def test_a_pattern_with_too_many_states_to_follow_is_still_judged():
    text = "".join(format(n, "b") for n in range(400))
    schema = {"pattern": "^[01]*1[01]{30}$"}
    for string in (text + "1" * 31, text + "0" * 31, text + "x"):
        valid = bool(re.search(schema["pattern"], string))
        assert (agreed(f'"{string}"', schema).violation is None) == valid


@pytest.mark.parametrize("wrap", [lambda schema: schema, lambda schema: {"not": schema}])
def test_a_match_that_is_too_costly_is_neither_passed_nor_failed(wrap):
    outcome = agreed(json.dumps(["a" * 50 + "b"]), {"items": wrap({"pattern": r"^(a+)+\1$"})})
    assert (outcome.violation, outcome.error[0]) == (None, Problem.TOO_LARGE)


def test_the_report_leaves_nothing_out():
    schema = {
        "properties": {
            "a": {"pattern": "^a"},
            "b": {"pattern": "b", "format": "uri"},
            "c": {"$ref": "#/$defs/c"},
        },
        "not": {"type": "null"},
        "maxlength": 3,
        "$defs": {"c": {"maximum": 3, "pattern": r"^\p{L}"}},
    }
    report = {f"{entry.location}/{entry.keyword}": entry for entry in Stream(schema).report}
    assert {where: entry.timing for where, entry in report.items()} == {
        "/properties": Timing.EARLY,
        "/properties/a/pattern": Timing.EARLY,
        "/properties/b/pattern": Timing.AT_COMPLETION,
        "/properties/b/format": Timing.NEVER,
        "/properties/c/$ref": Timing.EARLY,
        "/not": Timing.AT_COMPLETION,
        "/not/type": Timing.AT_COMPLETION,
        "/maxlength": Timing.NEVER,
        "/$defs/c/maximum": Timing.AT_COMPLETION,
        "/$defs/c/pattern": Timing.AT_COMPLETION,
    }
    assert "unanchored" in report["/properties/b/pattern"].reason
    assert "disagree" in report["/$defs/c/pattern"].reason
    assert Stream({"maximum": 3}, numbers=NumberProfile.PLAIN_DECIMAL).report[0].timing is Timing.EARLY
