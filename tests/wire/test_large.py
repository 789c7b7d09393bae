"""Documents that are read in windows, which these tests shrink so that every boundary is met."""

import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.wire.documents import load, load_exact
from gateway.wire.large import CutError
from gateway.wire.source import Source
from gateway.wire.texts import LongText, join_pieces
from gateway.wire.writing import written
from tests.judging import small_windows

seeded = settings(derandomize=True, max_examples=400, deadline=None, database=None)

texts = st.text(st.sampled_from('aaa "\\\n,:[]{}/é世😀\ud83d'), max_size=40)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**6), 10**6) | st.just(1.5e-7) | texts,
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(texts, inner, max_size=4),
)
deep = st.builds(
    lambda value, levels: json.loads("[" * levels + json.dumps(value) + "]" * levels), values, st.just(15)
)
alike = st.lists(st.fixed_dictionaries({"role": values}), min_size=3, max_size=9)


@st.composite
def documents(draw):
    value = [draw(values | deep | alike), "long enough to be read in windows"]
    indent, is_ascii = draw(st.sampled_from([None, None, 0, 20])), draw(st.booleans())
    return json.dumps(value, indent=indent, ensure_ascii=is_ascii).encode("utf-8", "backslashreplace")


def whole(value):
    return json.loads(json.dumps(value, default=str))


def outcome(parse, data):
    try:
        return json.dumps(whole(parse(data)))
    except ValueError:
        return None


@seeded
@given(documents(), st.integers(16, 30), st.data())
def test_it_reads_what_the_standard_library_reads_and_nothing_else(document, window, data):
    at = data.draw(st.integers(0, len(document)))
    splice = data.draw(
        st.sampled_from([b"", *(bytes([each]) for each in b',:"\\[]{}0 \x0b\x00\xff'), b"NaN,"])
    )
    damaged = document[:at] + splice + document[at + data.draw(st.integers(0, 1)) :]
    with small_windows(window):
        for each in (document, damaged):
            expected = outcome(lambda text: json.loads(text.decode()), each)
            assert outcome(load, each) == outcome(load_exact, each) == expected


@seeded
@given(documents(), st.integers(16, 30), st.booleans())
def test_it_is_written_in_steps_as_the_standard_library_writes_it(document, window, sort_keys):
    with small_windows(window):
        chunks = list(written(load_exact(document, lazy=True), len(document), sort_keys=sort_keys))
    assert b"".join(chunks).decode() == json.dumps(
        json.loads(document), separators=(",", ":"), sort_keys=sort_keys
    )
    assert b"long enough to be read in windows" not in b"|".join(chunks)


@seeded
@given(documents(), st.data())
def test_a_cut_is_told_from_a_fault(document, data):
    with small_windows(16), pytest.raises(CutError):
        load(document[: data.draw(st.integers(len(document) - 18, len(document) - 1))])


@pytest.mark.parametrize(
    "text", ["[{0},]", "[,{0}]", "[{0},,1]", "[{0} 1]", "[{0}}}", "{{{0}}}", "{{1:{0}}}", "{0}]"]
)
def test_punctuation_around_a_long_value_is_checked(text):
    with small_windows(16), pytest.raises(ValueError, match="malformed"):
        load(text.format(json.dumps("a" * 50)).encode())


@seeded
@given(documents(), st.sampled_from([16, 23, 10_000]), st.data())
def test_source_finds_each_value(document, window, data):
    value, path = json.loads(document), []
    while type(value) in (list, dict) and value and data.draw(st.integers(0, 9)):
        path.append(data.draw(st.sampled_from(list(value) if type(value) is dict else range(len(value)))))
        value = value[path[-1]]
    with small_windows(window):
        found = str(Source(document).at(*path))
    assert json.loads(found) == value and found.encode() in document


def test_source_gives_the_text_that_parsing_loses():
    source = Source(b' {"a": 1, "\\u0061" : [ "]", {"k":1e400,"k":1.10} ] , "b":{}}')
    assert source.at("a", 1) == '{"k":1e400,"k":1.10}'
    assert source.at("a", 1, "k") == "1.10"


def test_a_long_string_stays_in_its_bytes_until_it_is_read():
    text = "é😀\n" * 500_000
    found = load(json.dumps({"a": text, "a ": 1}).encode())["a"]
    assert type(found) is LongText and max(map(len, found)) < 70_000
    assert str(found) == text


def test_halves_of_a_surrogate_pair_are_joined_and_a_lone_one_is_kept():
    assert join_pieces(["a\ud83d", "", "\ude00\ud83d", "b\ud83d"]) == "a😀\ud83db\ud83d"


def test_joining_needs_no_second_copy():
    tracemalloc.start()
    try:
        size = len(join_pieces(["a" * 50_000] * 100))
        assert tracemalloc.get_traced_memory()[1] < 1.5 * size
    finally:
        tracemalloc.stop()
