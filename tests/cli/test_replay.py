import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from gateway.cli import main
from tests.recording.making import INVALID, record


def replay(*arguments):
    return CliRunner().invoke(main, ["replay", *map(str, arguments)], catch_exceptions=False)


def test_both_verdicts_are_shown_and_no_argument(tmp_path):
    healthy, invalid = record(tmp_path), record(tmp_path, INVALID)
    result = replay(tmp_path)
    first, second, detail, totals = result.stdout.splitlines()
    assert first == f"{healthy}: recorded allowed, now allowed"
    assert second == f"{invalid}: recorded refused (schema_invalid), now refused (schema_invalid)"
    assert "/mode" in detail
    assert (totals, result.stderr, result.exit_code) == ("1 allowed, 1 refused; 0 changed", "", 0)
    assert "private-value" not in result.stdout + replay(tmp_path, "--json").stdout


@pytest.mark.parametrize(
    ("options", "status"),
    [
        (["--expect", "refused"], 0),
        (["--expect", "allowed"], 1),
        (["--reason", "schema_invalid"], 0),
        (["--expect", "refused", "--reason", "truncated"], 1),
        (["--reason", "unheard_of"], 2),
        (["--expect", "allowed", "--reason", "truncated"], 2),
    ],
)
def test_expectations_set_the_status(tmp_path, options, status):
    assert replay(record(tmp_path, INVALID), *options).exit_code == status


def test_a_new_policy_is_tried_with_the_overrides_of_the_recorded_upstream(tmp_path):
    recording, config = record(tmp_path, INVALID), tmp_path / "new.toml"
    config.write_text(
        "[upstreams.default]\nurl = 'http://127.0.0.1:1'\napi_key_env = 'UNSET_KEY'\n"
        "guard.warn = ['schema_invalid']"
    )
    (report,) = json.loads(replay(recording, "--config", config, "--json").stdout)["recordings"]
    assert (report["recorded"]["verdict"], report["present"]["verdict"]) == ("refused", "undetermined")
    assert (report["path"], report["ending"], report["changed"]) == (str(recording), "cancelled_early", True)
    for verdict in ("allowed", "refused"):
        assert replay(recording, "--config", config, "--expect", verdict).exit_code == 1


def test_a_relayed_exchange_neither_meets_nor_fails_an_expectation(tmp_path):
    manifest = record(tmp_path) / "recording.json"
    manifest.write_text(manifest.read_text().replace('"status": 200', '"status": 500'))
    assert "no recording has a response to judge" in replay(tmp_path, "--expect", "allowed").stderr
    record(tmp_path)
    assert replay(tmp_path, "--expect", "allowed").exit_code == 0


def test_a_damaged_recording_is_named_and_the_others_are_judged(tmp_path):
    body = record(tmp_path) / "response.sse"
    body.write_bytes(body.read_bytes().replace(b"note", b"nope"))
    record(tmp_path)
    result = replay(tmp_path, "--expect", "refused", "--json")
    assert (result.exit_code, len(json.loads(result.stdout)["recordings"])) == (2, 1)
    assert result.stderr.startswith(f"callgate: {body} is damaged: ")


@pytest.mark.parametrize(
    ("name", "cause"), [("", "there are no recordings"), ("absent", "No such file"), ("notes.txt", "neither")]
)
def test_a_path_with_no_recordings_is_an_error(tmp_path, name, cause):
    (tmp_path / "notes.txt").touch()
    result = replay(tmp_path / name)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="no pseudo-terminals")
def test_a_terminal_gets_a_progress_bar(tmp_path):
    record(tmp_path), record(tmp_path)
    screen, terminal = os.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as stderr:
        command = [sys.executable, "-m", "gateway", "replay", tmp_path, "--json"]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=stderr, check=True)
        assert b"Replaying" in shown.read(4096)
    assert len(json.loads(done.stdout)["recordings"]) == 2
