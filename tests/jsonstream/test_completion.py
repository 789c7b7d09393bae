import pytest

from gateway.jsonstream import ParseError, Problem, closing_text, complete_json


@pytest.mark.parametrize(
    ("text", "suffix"),
    [
        ('{"a":"x', '"}'),
        ('{"a": tru', "e}"),
        ("[[{", "}]]"),
        ("[1.5", "]"),
        ('{"a":[] ', "}"),
        ("n", "ull"),
        ('"', '"'),
        ("12", ""),
        (' {"a" : 1.50} \n', ""),
    ],
)
def test_a_suffix_closes(text, suffix):
    assert closing_text(text) == suffix
    assert complete_json(text) == text + suffix


@pytest.mark.parametrize(
    ("text", "completed"),
    [
        ('["a\\', '["a"]'),
        ('["a\\u00', '["a"]'),
        ('["a\\ud83d', '["a"]'),
        ('["a\ud83d', '["a"]'),
        ("[1, ", "[1]"),
        ("[1,-", "[1]"),
        ("[1e+", "[1]"),
        ("1.", "1"),
        ('{"a":1,"b\\"c', '{"a":1}'),
        ('{"a":1,"b\\\\"', '{"a":1}'),
        ('{"a": ', "{}"),
        ('{"a":{"":-', '{"a":{}}'),
    ],
)
def test_what_is_half_written_is_dropped(text, completed):
    assert complete_json(text) == completed
    with pytest.raises(ParseError, match="half-written"):
        closing_text(text)


@pytest.mark.parametrize(
    ("text", "kind", "offset"),
    [
        ("", Problem.TRUNCATED, 0),
        (" -", Problem.TRUNCATED, 2),
        ('{"é":x', Problem.SYNTAX, 6),
        ("{}\ud83d", Problem.TRAILING_TEXT, 2),
        ("[1e1234567890", Problem.TOO_LARGE, 13),
    ],
)
def test_what_cannot_be_completed(text, kind, offset):
    with pytest.raises(ParseError) as raised:
        complete_json(text)
    assert (raised.value.kind, raised.value.offset) == (kind, offset)
