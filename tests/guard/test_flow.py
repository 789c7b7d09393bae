"""What flows, and when; and that neither splits nor cuts nor the fast path change a verdict."""

import json
import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.guard import Rule
from gateway.testing.replies import DIALECTS, Call, Reply, body, frames, request
from gateway.wire.faults import Reason
from tests.exchanges import reference_exchanges
from tests.judging import NOTE, TOOLS, guard_for, judge, small_windows, split
from tests.reference import needs_reference

GOOD = Call("note", '{"text":"A"}')

every_dialect = pytest.mark.parametrize("dialect", DIALECTS)
seeded = settings(derandomize=True, max_examples=120, deadline=None, database=None)

prose = st.text(st.sampled_from('ab \n"\\{}:,é😀\u2028'), max_size=120)
arguments = st.one_of(
    st.builds(lambda text: json.dumps({"text": text}), prose),
    st.builds(lambda text, mode: json.dumps({"text": text, "mode": mode}, ensure_ascii=False), prose, prose),
    st.builds(
        lambda text, end: json.dumps({"text": text})[:-1] + end,
        prose,
        st.sampled_from(["", ',"text":1}', "}}"]),
    ),
)
replies = st.builds(
    Reply,
    text=prose | arguments,
    calls=st.lists(
        st.builds(Call, st.sampled_from(["note", "note", "note", "shred"]), arguments), max_size=2
    ),
    finish=st.sampled_from(["stop", "stop", "stop", "length", None]),
)
policies = st.sampled_from(
    [
        {},
        {"text": "buffered"},
        {"max_held_bytes": 6000},
        {"warn": frozenset([Reason.SCHEMA_INVALID, Reason.MALFORMED_ARGUMENTS])},
        {"rules": (Rule("short", "*", schema={"properties": {"text": {"maxLength": 30}}}),)},
    ]
)


@st.composite
def exchanges(draw, dialect):
    output = draw(st.sampled_from([None, None, NOTE]))
    path, sent = request(dialect, {} if output else TOOLS, output_schema=output)
    reply, piece = draw(replies), draw(st.integers(1, 6))
    as_array = dialect == "gemini" and draw(st.booleans())
    data = b"".join(frames(dialect, reply, piece, json_array=as_array))
    ending = draw(st.sampled_from([b"\n", b"\n", b"\r\n", b"\r"]))
    return path, sent, data.replace(b"\r\n", b"\n").replace(b"\n", ending)


@every_dialect
@seeded
@given(data=st.data(), policy=policies)
def test_any_split_gives_the_same_bytes_and_verdict(dialect, data, policy):
    path, sent, whole = data.draw(exchanges(dialect))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(whole)), max_size=12)))
    expected = judge(path, sent, whole, fast=False, **policy)
    for reads in ([whole], [whole[a:b] for a, b in pairwise([0, *cuts, len(whole)])], split(whole, 61)):
        outcome = judge(path, sent, reads, effort=data.draw(st.sampled_from([0, 500, 10**9])), **policy)
        assert (outcome.shown, outcome.released, outcome.fault) == (
            expected.shown,
            expected.released,
            expected.fault,
        )
        assert outcome.warned == expected.warned
    assert expected.fault or expected.shown + expected.released == whole


SPLICES = [
    b'"',
    b"\\",
    b"\n",
    b"\n\n",
    b"\r",
    b"\xff",
    b"0",
    b"-",
    b'","',
    b'",\n"',
    b'","x":"',
    b"\\ud83d",
    b'"]',
    b"",
]


@every_dialect
@settings(seeded, max_examples=400)
@given(data=st.data())
def test_the_fast_path_reads_damaged_frames_as_the_general_one_does(dialect, data):
    path, sent = request(dialect, TOOLS)
    reply = Reply(
        "The quick brown fox jumps over it", [Call("note", '{"text":"and the lazy dog sleeps on"}')]
    )
    whole = b"".join(frames(dialect, reply, 2, partial_args=dialect == "gemini"))
    quotes = [at for at, byte in enumerate(whole) if byte in b'":']
    at = data.draw(st.sampled_from(quotes)) + data.draw(st.integers(0, 1))
    damaged = whole[:at] + data.draw(st.sampled_from(SPLICES)) + whole[at + data.draw(st.integers(0, 1)) :]
    assert judge(path, sent, damaged) == judge(path, sent, damaged, fast=False)


@every_dialect
def test_the_fast_path_is_taken(dialect, monkeypatch):
    guard, read = guard_for(*request(dialect, TOOLS)), []
    general = guard._reader.read
    monkeypatch.setattr(guard._reader, "read", lambda frame: read.append(frame) or general(frame))
    guard.feed(
        b"".join(frames(dialect, Reply("word" * 500, [Call("note", json.dumps({"text": "é\n" * 500}))])))
    )
    guard.finish()
    assert guard.fault is None
    assert len(read) < 25


@every_dialect
@pytest.mark.parametrize("form", ["sse", "plain", "array"])
def test_a_body_cut_anywhere_before_its_finish_releases_nothing(dialect, form):
    reply = Reply("Hi", [GOOD, GOOD])
    path, sent = request(dialect, TOOLS, stream=form != "plain")
    if form == "sse":
        reads = frames(dialect, reply, 20)
        last = next(at for at in range(len(reads)) if judge(path, sent, reads[: at + 1]).fault is None)
        whole = b"".join(reads[: last + 1]).rstrip()
    else:
        is_array = form == "array" and dialect == "gemini"
        whole = (
            b"".join(frames(dialect, reply, json_array=True)).rstrip()
            if is_array
            else body(dialect, reply).rstrip()
        )
    for end in range(len(whole)):
        outcome = judge(path, sent, whole[:end])
        assert outcome.reason == "stream_incomplete", whole[:end][-60:]
        assert b'"note"' not in outcome.shown


@every_dialect
def test_each_text_frame_goes_out_as_it_completes_and_nothing_before_the_first(dialect):
    guard = guard_for(*request(dialect, TOOLS))
    waiting = b""
    for frame in frames(dialect, Reply("AAAABBBBCCCC", [GOOD])):
        if b'"note"' in frame:
            break
        waiting += frame
        assert guard.feed(frame[:-1]) == b""
        sent = guard.feed(frame[-1:])
        if b"AAAA" in frame or guard.holding.forwarded:
            assert sent == waiting
            waiting = b""
    assert guard.holding.forwarded
    assert guard.feed(frame) == b""


@every_dialect
def test_buffered_text_waits_for_the_verdict(dialect):
    reads = frames(dialect, Reply("Hello there", [GOOD]))
    outcome = judge(*request(dialect, TOOLS), reads, text="buffered")
    assert (outcome.shown, outcome.released) == (b"", b"".join(reads))


@every_dialect
def test_observing_forwards_each_read_and_still_judges(dialect):
    guard = guard_for(*request(dialect, TOOLS), mode="observe")
    reads = split(b"".join(frames(dialect, Reply("Hello", [Call("shred", "{}"), GOOD]))), 100)
    assert list(map(guard.feed, reads)) == reads
    assert guard.fault.reason == "tool_not_offered"


@needs_reference
def test_recorded_traffic_gets_one_verdict_however_it_is_split():
    for each in reference_exchanges():
        expected = judge(each.path, each.request, each.body, reset=each.reset, fast=False)
        for reads in (each.body, split(each.body, 97)):
            assert judge(each.path, each.request, reads, reset=each.reset) == expected, each.id
        with small_windows(80):
            assert judge(each.path, each.request, each.body, reset=each.reset) == expected, each.id


ENDING = re.compile(
    rb'"(?:finish_reason|stop_reason|finishReason)":\s*(?:"\w|\d)|\[DONE\]|"error":\s*\{'
    rb'|"response\.(?:completed|incomplete)"'
)


def recorded_streams():
    for each in reference_exchanges():
        if each.allowed and not each.body.lstrip().startswith(b"{"):
            yield each, judge(each.path, each.request, each.body)


@needs_reference
def test_recorded_text_is_not_held_back_before_the_first_call():
    for each, outcome in recorded_streams():
        if outcome.shown:  # the first frame that was held must bring a call or an ending
            guard = guard_for(each.path, each.request)
            guard.feed(outcome.shown)
            for line in outcome.released.splitlines(keepends=True):
                guard.feed(line)
                if guard.holding.size:
                    break
            assert guard.batch.calls or ENDING.search(outcome.released[: guard.holding.size or None]), each.id


@needs_reference
def test_recorded_streams_cut_before_their_finish_release_no_call():
    for each, outcome in recorded_streams():
        if outcome.guard.batch.calls:
            finish = ENDING.search(each.body, len(outcome.shown)).start()
            line_ends = [end.end() for end in re.finditer(rb"\n", each.body[:finish])]
            for end in {*line_ends[-12:], *range(finish, 0, -max(1, finish // 12))}:
                cut = judge(each.path, each.request, each.body[:end])
                assert cut.fault is not None, (each.id, end)
                assert outcome.shown.startswith(cut.shown), (each.id, end)
