import json
import re
from pathlib import Path

import pytest

from gateway.recording import RecordingError, find_recordings, load, replay
from gateway.testing import replies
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
