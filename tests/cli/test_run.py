import json
import signal
import subprocess
import sys

import pytest

from gateway.recording import find_recordings
from gateway.testing import replies
from gateway.testing.replies import Reply
from tests.judging import TOOLS
from tests.processes import PATIENCE_SECONDS, threaded_upstream
from tests.recording.making import HEALTHY, INVALID, callgate, offline_environment, record

PYTHON = ["--", sys.executable, "-c"]
# Like many programs, it swallows the error.
ASK = f"""
import contextlib, os, urllib.error, urllib.request
body = {json.dumps(replies.request("openai-chat", TOOLS)[1]).encode()!r}
with contextlib.suppress(urllib.error.HTTPError):
    urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body).read()
"""
OTHER_SDKS = """
import anthropic
from google import genai
messages = [{"role": "user", "content": "Hello"}]
with anthropic.Anthropic().messages.stream(model="m", max_tokens=9, messages=messages) as stream:
    print(stream.get_final_text())
with genai.Client() as client:
    print(client.models.generate_content(model="m", contents="Hello").text)
"""


def variables(*options, **environment):
    """What the command is given. It sends no request."""
    shown = callgate(
        "run", *options, *PYTHON, "import os, json; print(json.dumps({**os.environ}))", **environment
    )
    return json.loads(shown.stdout)


def path_of(url):
    assert url.startswith("http://127.0.0.1:")
    return url.removeprefix("http://").partition("/")[2]


def test_each_sdk_is_pointed_at_its_provider():
    given = variables(CALLGATE_PROVIDERS="true", CALLGATE_PORT="1", OPENAI_API_KEY="mine")
    names = ("OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL")
    assert [path_of(given[name]) for name in names] == ["openai/v1", "openai/v1", "anthropic", "gemini"]
    assert (given["OPENAI_API_KEY"], given.get("ANTHROPIC_API_KEY")) == ("mine", None)
    assert ":1/" not in given["OPENAI_BASE_URL"]


@pytest.mark.parametrize(("base", "for_openai"), [("", "v1"), ("/v1", "v1"), ("/v1beta/openai", "")])
def test_one_upstream_serves_them_all(base, for_openai):
    given = variables("--upstream", f"http://127.0.0.1:1{base}", OPENAI_BASE_URL="http://127.0.0.1:2")
    assert (path_of(given["OPENAI_BASE_URL"]), path_of(given["ANTHROPIC_BASE_URL"])) == (for_openai, "")


def test_variables_that_disagree_keep_their_own_upstreams():
    given = variables(OPENAI_BASE_URL="http://127.0.0.1:1/v1", OPENAI_API_BASE="http://127.0.0.1:2")
    assert [path_of(given[name]) for name in ("OPENAI_BASE_URL", "OPENAI_API_BASE")] == [
        "openai/v1",
        "openai_api_base",
    ]


def test_a_replay_hides_real_keys_and_goes_around_a_proxy(tmp_path):
    keys = dict.fromkeys(("OPENAI_API_KEY", "GOOGLE_API_KEY", "ANTHROPIC_AUTH_TOKEN"), "real")
    given = variables("--replay", record(tmp_path), HTTP_PROXY="http://127.0.0.1:1", NO_PROXY="kept", **keys)
    assert {given[name] for name in (*keys, "ANTHROPIC_API_KEY", "GEMINI_API_KEY")} == {
        "callgate-placeholder"
    }
    assert given["no_proxy"] == given["NO_PROXY"] == "kept,127.0.0.1"


def test_real_sdks_replay_with_no_variable_set(tmp_path):
    with threaded_upstream(Reply("One."), Reply("Two.")) as upstream:
        presets = {"ANTHROPIC_BASE_URL": f"{upstream.url}/deep/path", "GOOGLE_GEMINI_BASE_URL": upstream.url}
        keys = {"ANTHROPIC_API_KEY": "a-key", "GEMINI_API_KEY": "a-key"}
        live = callgate("run", "--record", tmp_path, *PYTHON, OTHER_SDKS, **presets, **keys)
    assert (live.stdout, upstream.requests[0].path) == ("One.\nTwo.\n", "/deep/path/v1/messages"), live.stderr
    assert f"callgate: 2 allowed, 2 recorded in {tmp_path}\n" in live.stderr
    replayed = callgate("run", "--replay", tmp_path, *PYTHON, OTHER_SDKS)
    assert (replayed.returncode, replayed.stdout) == (0, live.stdout)


def test_a_recording_replays_under_another_upstream_name(tmp_path):
    with threaded_upstream() as unused:
        done = callgate(
            "run", "--replay", record(tmp_path), *PYTHON, ASK, CALLGATE_UPSTREAMS__OPENAI__URL=unused.url
        )
    assert (done.returncode, done.stderr, unused.requests) == (0, "callgate: 1 allowed\n", [])


@pytest.mark.parametrize(
    ("made", "options", "program", "status", "said"),
    [
        ({}, ["--expect", "refused"], ASK, 1, "expected a response to be refused, and none was"),
        ({"reply": INVALID}, ["--expect", "refused"], ASK, 0, "1 x schema_invalid: "),
        ({"reply": INVALID}, ["--expect", "allowed"], ASK, 1, "expected no refusal, and saw 1"),
        ({"prompt": "Other."}, ["--expect", "refused"], ASK, 1, "messages.0 differs"),
        ({"prompt": "Other."}, [], ASK + "exit(7)", 7, "no recording matches"),
        ({}, [], "pass", 1, "the replay saw no request"),
        ({}, ["--inject", "duplicate-id", "--expect", "refused"], ASK, 0, "1 injected with duplicate-id"),
        ({"reply": Reply("Hi.")}, ["--inject", "duplicate-id"], ASK, 1, "was injected into nothing"),
    ],
    ids=range(8),
)
def test_a_replay_fails_even_if_the_command_does_not(tmp_path, made, options, program, status, said):
    done = callgate("run", "--replay", record(tmp_path, **made), *options, *PYTHON, program)
    assert (done.returncode, done.stderr.count(said)) == (status, 1), done.stderr


@pytest.mark.parametrize("reply", [HEALTHY, INVALID], ids=["healthy", "invalid"])
def test_a_recording_that_could_not_be_written_fails_the_run(tmp_path, reply):
    folder = tmp_path / "recordings"
    block = f"import os; os.rmdir({str(folder)!r}); open({str(folder)!r}, 'x').close()"
    with threaded_upstream(reply) as upstream:
        done = callgate("run", "--upstream", upstream.url, "--record", folder, *PYTHON, block + ASK)
    assert (done.returncode, f"could not be written to {folder}" in done.stderr) == (1, True), done.stderr


def test_the_summary_waits_for_an_observers_slow_validator(tmp_path):
    (tmp_path / "slow.py").write_text("import time\ndef check(calls): return time.sleep(3) or 'No.'")
    guard = {"CALLGATE_GUARD__MODE": "observe", "CALLGATE_GUARD__VALIDATORS": "slow:check"}
    done = callgate("run", "--replay", record(tmp_path / "kept"), *PYTHON, ASK, cwd=tmp_path, **guard)
    assert done.returncode == 0
    assert done.stderr.startswith("callgate: 1 refused\n  1 x rule_violated: "), done.stderr


def test_a_retried_attempt_is_no_refusal_and_earlier_recordings_are_pointed_out(tmp_path):
    record(tmp_path)
    with threaded_upstream(INVALID, HEALTHY) as upstream:
        options = ["--upstream", upstream.url, "--expect", "allowed", "--record", tmp_path]
        done = callgate("run", *options, *PYTHON, ASK, CALLGATE_GUARD__RETRIES="1")
    assert (done.returncode, len(find_recordings(tmp_path))) == (0, 3)
    assert "1 allowed, 1 retried" in done.stderr
    assert "plays the earlier recordings first" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "environment", "status", "said"),
    [
        (["--", "no-such-command"], {}, 127, "cannot run no-such-command: No such file"),
        (["--replay", "absent", *PYTHON, "print(1)"], {}, 2, "cannot read absent"),
        (["--inject", "drop-ending", *PYTHON, "print(1)"], {}, 2, "only into a replay"),
        ([*PYTHON, "print(1)"], {"OPENAI_BASE_URL": "nonsense"}, 2, "base-URL variable cannot be used"),
    ],
    ids=range(4),
)
def test_what_cannot_start_says_why_in_one_line(arguments, environment, status, said):
    done = callgate("run", *arguments, **environment)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout, said in line) == (status, "", True), line


@pytest.mark.skipif(sys.platform == "win32", reason="no signals")
def test_a_signal_reaches_the_command_and_the_summary_still_follows():
    command = [sys.executable, "-m", "gateway", "run", *PYTHON, "print('up', flush=True); input()"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with offline_environment() as environment, subprocess.Popen(command, env=environment, **pipes) as process:
        assert process.stdout.readline() == b"up\n"
        process.terminate()
        assert process.wait(PATIENCE_SECONDS) == 128 + signal.SIGTERM
        assert process.stderr.read() == b"callgate: no requests\n"
