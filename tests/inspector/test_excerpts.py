import json

import pytest

from gateway.server.inspector.excerpts import REACH, around_byte, around_keyword, cut_at


def shown(excerpt):
    mark = "" if excerpt["mark"] is None else f"«{excerpt['mark']}»"
    return excerpt["before"] + mark + excerpt["after"]


@pytest.mark.parametrize(
    ("text", "offset", "expected"),
    [
        ("abc", None, "abc"),
        ("abc", 0, "«a»bc"),
        ("abc", 3, "abc«»"),
        ("abc", 99, "abc«»"),
        ("é😀x", 6, "é😀«x»"),
        ("é😀x", 4, "é«😀»x"),
        ("\ud83dx", 3, "\\ud83d«x»"),
        ("a\nb\n", 1, "a«\\n»b\n"),
        ("a\u202eb\0", 0, "«a»\\u202eb\\x00"),
    ],
)
def test_the_mark_is_on_the_character_that_holds_the_byte(text, offset, expected):
    assert shown(around_byte(text, offset)) == expected


def test_a_long_text_is_cut_down_around_its_mark():
    excerpt = around_byte("a" * (REACH + 5) + "!" + "b" * (REACH + 7), REACH + 5)
    assert shown(excerpt) == "a" * REACH + "«!»" + "b" * REACH
    assert (excerpt["skipped_before"], excerpt["skipped_after"]) == (5, 7)


@pytest.mark.parametrize(("text", "offset"), [('{"a": "é', 9), ("{}", None), ("", None), ("{]", None)])
def test_only_unfinished_json_is_cut(text, offset):
    assert cut_at(text) == offset


SCHEMA = {
    "properties": {
        "a/b": {"maximum": 1},
        "rows": {"prefixItems": [{"maximum": 2}], "items": {"$ref": "#/$defs/row"}},
        "either": {"anyOf": [{"maximum": 3}, {"maximum": 4}]},
        "again": {"$ref": "#"},
    },
    "additionalProperties": False,
    "$defs": {"row": {"allOf": [{"$ref": "#/$defs/row"}, {"maximum": 10**30}]}},
}


@pytest.mark.parametrize(
    ("pointer", "keyword", "expected"),
    [
        ("/a~1b", "maximum", '"«maximum»": 1}'),
        ("/rows/0", "maximum", '"«maximum»": 2}'),
        ("/again/rows/7", "maximum", f'"«maximum»": {10**30}}}'),
        ("/extra", "additionalProperties", '"«additionalProperties»": false'),
        ("/either", "anyOf", '"«anyOf»": ['),
    ],
)
def test_the_keyword_is_marked_where_it_bears_on_the_value(pointer, keyword, expected):
    text = shown(around_keyword(SCHEMA, pointer, keyword))
    assert expected in text
    assert json.loads(text.replace("«", "").replace("»", "")) == SCHEMA


@pytest.mark.parametrize("pointer", ["/either", "/nowhere/1"])
def test_a_keyword_that_cannot_be_traced_to_one_place_is_not_marked(pointer):
    assert json.loads(shown(around_keyword(SCHEMA, pointer, "maximum"))) == SCHEMA
