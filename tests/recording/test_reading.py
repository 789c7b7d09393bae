import json
import re
from dataclasses import fields
from importlib.resources import files
from pathlib import Path

import pytest

from gateway.dialects import DIALECTS
from gateway.recording import Ending, RecordingError, find_recordings, load, replay
from gateway.testing import replies
from gateway.wire.offer import Framing, Kind, Offer, Tool
from tests.recording.making import HEALTHY, record

FORMAT_1 = Path(__file__).with_name("format-1")


def edit(recording, change):
    manifest = json.loads((recording / "recording.json").read_bytes())
    change(manifest)
    (recording / "recording.json").write_text(json.dumps(manifest))


def test_format_1_opens():
    """The product made these. They are never made again: every release must read them as they are."""
    outcomes = [replay(folder) for folder in find_recordings(FORMAT_1)]
    assert [(each.recording.ending, each.verdict, each.reason) for each in outcomes] == [
        ("clean", "allowed", None),
        ("cancelled_early", "refused", "schema_invalid"),
    ]
    assert [call.arguments for call in outcomes[0].guard.checked_calls()] == [{"text": "hello"}]


async def test_format_1_still_matches_its_request(replaying_rig):
    running = await replaying_rig(directory=FORMAT_1)
    request = {
        "model": "scripted-model",
        "stream": True,
        "temperature": 0.5,
        "metadata": {"suite": "é"},
        "messages": [{"role": "user", "content": "Note hello."}],
        "tools": [{"type": "function", "function": {"name": "note", "parameters": {"required": ["text"]}}}],
    }
    async with running.http.post("/v1/chat/completions?api-version=1", json=request) as response:
        assert await response.read() == load(find_recordings(FORMAT_1)[0]).body


def test_folders_are_searched_to_any_depth(tmp_path):
    first, second = record(tmp_path / "a" / "deep"), record(tmp_path / "b")
    (tmp_path / "README.md").write_text("Not a recording.")
    assert find_recordings(tmp_path) == [first, second]
    assert find_recordings(first) == find_recordings(first / "response.sse") == [first]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("response.sse", b"data: {}\n\n", "is damaged: its SHA-256"),
        ("response.sse", None, "No such file"),
        ("recording.json", None, "No such file"),
        ("recording.json", b"", "is not valid JSON"),
        ("recording.json", b"\xff{", "is not valid JSON"),
        ("recording.json", b"[" * 100_000, "is not valid JSON"),
        ("recording.json", b"[]", "is damaged: it must be object"),
    ],
    ids=range(7),
)
def test_a_damaged_file_is_named(folder, name, content, cause):
    path = record(folder) / name
    path.unlink() if content is None else path.write_bytes(content)
    (found,) = find_recordings(folder)
    with pytest.raises(RecordingError, match=f"{re.escape(str(path))}.*{cause}"):
        load(found)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda it: it.update(format=2), "is in format 2, which needs a newer callgate"),
        (lambda it: it.update(dialect="smoke"), "unknown dialect, 'smoke'"),
        (lambda it: it.pop("offer"), "must contain .*offer"),
        (lambda it: it["response"].update(file="../other"), "response.file must be one of"),
        (lambda it: it["response"].update(complete=False), "response.complete"),
        (lambda it: it["response"].update(content_type="a\r\nb: c"), "response.content_type"),
        (lambda it: it["response"].update(content_type="a\n"), "response.content_type"),
        (lambda it: it["response"]["read_sizes"].pop(), "reads do not add up"),
    ],
)
def test_a_wrong_manifest_says_what_is_wrong(folder, change, cause):
    recording = record(folder)
    edit(recording, change)
    with pytest.raises(RecordingError, match=cause):
        load(recording)


def test_the_format_can_hold_all_that_the_guard_is_given():
    """Otherwise a new recording would be unreadable, or judged on less than the live exchange was."""
    members = json.loads(files("gateway.recording").joinpath("schema.json").read_bytes())["properties"]
    offer = members["offer"]["properties"]
    tool = offer["tools"]["items"]["properties"]
    assert set(offer) == {each.name for each in fields(Offer) if each.init}
    assert set(tool) == {each.name for each in fields(Tool)}
    assert set(tool["kind"]["enum"]) == set(Kind)
    assert set(offer["framing"]["enum"]) == set(Framing)
    assert set(members["response"]["properties"]["ending"]["enum"]) == set(Ending)


def test_the_names_in_format_1_keep_their_meaning():
    assert {"openai-chat", "openai-responses", "anthropic", "gemini"} <= set(DIALECTS)
    assert {"function", "custom", "builtin", "mcp", "hosted"} <= set(Kind)
    assert {"sse", "array", "body"} <= set(Framing)
    assert {"clean", "broken", "cancelled_early", "client_left", "over_limit"} <= set(Ending)


def test_a_decision_in_words_of_another_release_is_shown_as_it_was(folder):
    recording = record(folder)
    edit(recording, lambda it: it["decision"].update(verdict="deferred", reason="new_reason", later=1))
    report = replay(recording).as_json()
    assert (report["recorded"]["verdict"], report["recorded"]["reason"]) == ("deferred", "new_reason")
    assert (report["present"]["verdict"], report["changed"]) == ("allowed", True)


def test_members_of_a_later_release_are_passed_over(folder):
    recording = record(folder)
    edit(recording, lambda it: (it.update(later=1), it["response"].update(later=1)))
    assert replay(recording).verdict == "allowed"


@pytest.mark.parametrize("checked_out", [b"\n", b"\r\n"])
@pytest.mark.parametrize("sent", [b"\n", b"\r\n"])
def test_line_endings_that_git_changed_are_restored(folder, sent, checked_out):
    reads = [frame.replace(b"\n", sent) for frame in replies.frames("openai-chat", HEALTHY)]
    recording = record(folder, reads=reads)
    for file in recording.iterdir():
        file.write_bytes(file.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", checked_out))
    assert [data for _, data in load(recording).reads()] == reads
