import gc
import json
import subprocess
import sys
import tracemalloc

import pytest

from gateway.jsonstream import Change, ParseError, Problem, Stream, Syntax
from tests.jsonstream.driving import agreed, run


def fed(*pieces, **options):
    stream = Stream(**options)
    for piece in pieces:
        stream.push(piece)
    return stream


def test_status_and_value_of_a_document_under_way():
    stream = fed('{"a/b": [true, 12], "c": {"d": "x')
    assert stream.value() == {"a/b": [True, 12], "c": {"d": "x"}}
    assert [stream.status(pointer) for pointer in ("", "/c", "/c/d")] == [Syntax.INCOMPLETE] * 3
    assert (stream.status("/a~1b/1"), stream.value("/a~1b/1")) == (Syntax.COMPLETE, 12)
    for pointer in ("/e", "/a~1b/2", "/a~1b/01", "/a~1b/-1", "/c/d/0"):
        assert stream.status(pointer) is Syntax.MISSING
        with pytest.raises(KeyError):
            stream.value(pointer)


def test_a_pointer_must_start_with_a_slash():
    with pytest.raises(ValueError, match="JSON Pointer"):
        fed("{}").status("a")


def test_a_value_so_far_is_not_changed_by_later_input():
    stream = fed("[[1,")
    before = stream.value()
    stream.push("2],3]")
    assert before == [[1]]


def test_a_number_ends_at_a_delimiter_and_a_literal_on_its_last_byte():
    assert [fed(text).status("/0") for text in ("[12", "[12 ", "[tru", "[true")] == [
        Syntax.INCOMPLETE,
        Syntax.COMPLETE,
    ] * 2
    stream = fed("12")
    assert not stream.complete
    stream.finish()
    assert (stream.complete, stream.value()) == (True, 12)


@pytest.mark.parametrize("tail", [b"\\", b"\\u00e", b"\\ud83d", b"\\ud83d\\ude0", b"\xf0\x9f\x98"])
def test_a_string_shows_only_its_stable_prefix(tail):
    assert fed(b'"a' + tail).value() == "a"


@pytest.mark.parametrize(
    "text", ['"\\ud800"', '"\\udc00\\ud800x"', '"\\ud800\\ud83d\\ude00"', '"a\ud800"', '"\\\\ud83d"']
)
def test_lone_surrogates_are_kept(text):
    assert agreed(text).value == repr(json.loads(text))


def test_numbers_are_plain_and_integers_exact():
    text = f"[{2**200}, 1.0, 1000e-9, 1e400, 0.10000000000000000001, -0, {'9' * 4300}]"
    assert agreed(text).value == repr([2**200, 1.0, 1e-06, float("inf"), 0.1, 0, 10**4300 - 1])


def test_events():
    stream = fed('{"a": "x')
    seen = [stream.changes(), stream.changes()]
    for piece in ("y", '", "b', '": [1', "]}"):
        stream.push(piece)
        seen.append(stream.changes())
    assert [[f"{event.kind.value} {event.pointer}".strip() for event in batch] for batch in seen] == [
        ["value_started", "value_started /a", "value_progressed /a"],
        [],
        ["value_progressed /a"],
        ["value_completed /a"],
        ["value_started /b", "value_started /b/0", "value_progressed /b/0"],
        ["value_completed /b/0", "value_completed /b", "value_completed", "document_completed"],
    ]


def test_each_failure_is_an_event_and_the_first_is_the_violation():
    stream = fed('[1, "a", 2]', schema={"items": {"type": "string"}})
    failures = [event.violation for event in stream.changes() if event.kind is Change.VALIDATION_FAILED]
    assert [(failure.pointer, failure.offset) for failure in failures] == [("/0", 1), ("/2", 9)]
    assert stream.violation == failures[0]


def test_no_events_when_they_are_off():
    assert fed('["a', events=False).changes() == []


@pytest.mark.parametrize(
    ("data", "kind", "offset"),
    [
        (b"", Problem.TRUNCATED, 0),
        (b'{"secret": "\xc3', Problem.TRUNCATED, 13),
        (b'{"secret": 1, "s\\u0065cret": 2}', Problem.DUPLICATE_KEY, 26),
        (b'{"secret": NaN}', Problem.SYNTAX, 11),
        ('["é", secret]'.encode(), Problem.SYNTAX, 7),
        (b'["secret\n"]', Problem.SYNTAX, 8),
        (b'["secret\\x"]', Problem.SYNTAX, 8),
        (b"[01]", Problem.SYNTAX, 2),
        (b"[1,]", Problem.SYNTAX, 3),
        (b"{} secret", Problem.TRAILING_TEXT, 3),
        (b'"secret\xff"', Problem.ENCODING, 7),
        (b"{}\xc3", Problem.ENCODING, 2),
        (b"[" * 1025 + b"]" * 1025, Problem.TOO_DEEP, 1024),
        (b"[" + b"1" * 4301 + b"]", Problem.TOO_LARGE, 4301),
        (b"[1e1234567890]", Problem.TOO_LARGE, 13),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_errors(data, kind, offset):
    found_kind, reason, found_offset = agreed(data).error
    assert (found_kind, found_offset) == (kind, offset)
    assert "secret" not in reason


def test_limits_are_inclusive():
    for text, limit, size in (("[[[]]]", "max_depth", 3), ("[1,[2]]", "max_values", 4)):
        assert agreed(text, **{limit: size}).error is None
        assert agreed(text, **{limit: size - 1}).error


def test_depth_needs_no_recursion():
    schema = {"items": {"$ref": "#"}, "not": {"const": 1}}
    assert fed("[" * 5000, "]" * 5000, schema=schema, max_depth=5000).violation is None
    assert fed("[" * 5000, "1]", schema=schema, max_depth=5000).violation.pointer == "/0" * 5000


def test_failure_is_final_and_so_is_the_end():
    stream = Stream()
    for act in (lambda: stream.push("[1,]"), lambda: stream.push("2]"), stream.finish):
        with pytest.raises(ParseError, match="expected a value at byte 3"):
            act()
    assert stream.value("/0") == 1
    stream = fed("1")
    stream.finish()
    with pytest.raises(ValueError, match="finished"):
        stream.push("2")


@pytest.mark.parametrize("template", ["_[]", "[_]", '["é",_1]', '{"a":_{}}', "[1_]", "[]_"])
def test_runaway_whitespace(template):
    def outcome(count):
        return agreed(template.replace("_", (" \n\t\r" * 1100)[:count]).encode())

    assert outcome(4095).runaway_at is None
    assert outcome(4096).runaway_at == outcome(4400).runaway_at == template.encode().index(b"_") + 4095
    assert outcome(4400).error is None


def test_whitespace_in_strings_or_in_separate_runs_is_no_runaway():
    gap = " " * 3000
    assert agreed(f'[{gap}"{gap}{gap}"{gap},{gap}1{gap}]').runaway_at is None


def test_a_push_larger_than_a_window():
    value = {"text": 'é\n"😀' * 40_000, "rows": [{"n": n, "s": "\\" * (n % 5)} for n in range(9000)]}
    for text in (json.dumps(value), json.dumps(value, ensure_ascii=False)):
        for data in (text, text.encode()):
            assert run([data], events=False).value == repr(value)


def test_a_long_string_is_held_once():
    piece = "x" * 50_000
    tracemalloc.start()
    stream = fed('{"a": "', *[piece] * 200, '"}', schema={"properties": {"a": {"minLength": 1}}})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(stream.value("/a")) == 10_000_000
    assert peak < (22_000_000 if sys.gettrace() else 13_000_000)  # a tracer stops strings growing in place


def test_a_failed_stream_is_freed_without_the_collector():
    gc.collect()
    assert run(['{"a": x'], events=False).error
    assert gc.collect() == 0


def test_the_library_imports_no_server_code():
    code = "import sys, gateway.jsonstream; print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert {name.split(".")[1] for name in modules if name.startswith("gateway.")} == {"jsonstream", "schema"}
    assert "aiohttp" not in modules
