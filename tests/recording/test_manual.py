"""The worked example of docs/recordings.md, run as it is printed."""

import shlex
import sys
import tomllib

import pytest

from gateway.settings.checking import check
from gateway.testing.replies import Call, Reply
from tests.pages import blocks
from tests.processes import threaded_upstream
from tests.recording.making import execute

PAGE = "docs/recordings.md"
CALLS = Reply(calls=[Call("weather", '{"city": "Oslo"}'), Call("weather", '{"city": "Lima"}')])
ANSWER = Reply("It is sunny in both.")
OUTPUT = "looking up Oslo\nlooking up Lima\nIt is sunny in both.\n"
RECORD, REPLAY, INJECT, RECORD_TESTS, JUDGE = map(shlex.split, blocks(PAGE, "sh"))


@pytest.fixture
def project(tmp_path):
    for source in blocks(PAGE, "python"):
        (tmp_path / source.split()[1]).write_text(source)
    return tmp_path


def live(command, project):
    with threaded_upstream(CALLS, ANSWER) as upstream:
        done = execute(*command, cwd=project, OPENAI_BASE_URL=f"{upstream.url}/v1", OPENAI_API_KEY="a-key")
    assert done.returncode == 0, done.stdout + done.stderr
    _, second = upstream.requests
    results = [message["tool_call_id"] for message in second.json["messages"] if message["role"] == "tool"]
    assert results == [call_id for call_id, _ in CALLS.identified_calls()]
    assert second.headers["Authorization"] == "Bearer a-key"
    return done


def test_the_agent_passes_from_its_recordings_and_its_twin_runs_no_tool(project):
    assert live(RECORD, project).stdout == OUTPUT

    replayed = execute(*REPLAY, cwd=project)
    assert (replayed.returncode, replayed.stdout, replayed.stderr) == (0, OUTPUT, "callgate: 2 allowed\n")

    twin = execute(*INJECT, cwd=project)
    assert (twin.returncode, twin.stdout) == (1, "")
    assert "BadRequestError" in twin.stderr and "callgate: truncated: " in twin.stderr

    assert execute(*JUDGE, cwd=project).returncode == 0
    checked = execute(sys.executable, "check.py", cwd=project)
    assert checked.stdout == "allowed -> refused rule_violated\nallowed -> allowed None\n"

    agent = project / "agent.py"
    agent.write_text(agent.read_text().replace("call.id", "message.tool_calls[0].id"))
    mistaken = execute(*REPLAY, cwd=project)
    assert mistaken.returncode == 1
    assert "callgate: 1 allowed, 1 refused\n" in mistaken.stderr, "the SDK does not retry a miss"
    assert mistaken.stderr.endswith("messages.3 differs\ncallgate: expected no refusal, and saw 1\n")


def test_the_tests_pass_from_their_recordings(project):
    assert "2 passed" in live(RECORD_TESTS, project).stdout
    assert "2 passed" in execute("pytest", cwd=project).stdout


def test_the_settings_are_valid():
    for text in blocks(PAGE, "toml"):
        check(tomllib.loads(text))
