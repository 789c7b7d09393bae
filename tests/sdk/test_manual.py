import pytest

from tests.sdk import manual
from tests.sdk.scenarios import FAULTS, HEALTHY, INVALID, TEXT, at_once

DEFAULT_ADDRESS = "http://127.0.0.1:8642"


@pytest.mark.filterwarnings("ignore:Tool 'wipe' not found")
def test_the_table_shows_what_runs_without_the_gateway(converse, upstream, client, dialect):
    def what_runs(fault):
        if not fault.can_occur(dialect, stream=True):
            return "n/a"
        return " ".join(map(str, converse(upstream, fault.answer()).ran)) or "-"

    row = manual.control_row(client, dialect)
    assert {fault.name: row[fault.name] for fault in FAULTS} == {f.name: what_runs(f) for f in FAULTS}
    assert row["version"] == client.version


@pytest.fixture
def run_snippet(client, gateway, script, monkeypatch):
    """Runs the client's snippet, changed only in its port, and returns what it printed or raised."""
    for provider in ("OPENAI", "ANTHROPIC", "GEMINI"):
        monkeypatch.setenv(f"{provider}_API_KEY", "unused")

    def run_snippet(turn):
        source = manual.snippet(client)
        assert DEFAULT_ADDRESS in source, "it would call the real provider"
        script(turn)
        return client.run_snippet(source.replace(DEFAULT_ADDRESS, gateway.url))

    return run_snippet


def test_the_snippet_gets_a_healthy_batch(run_snippet):
    output = run_snippet(at_once(HEALTHY))
    assert sorted(output.splitlines()) == ["note: A", "note: B"], output


def test_the_snippet_reports_a_refusal(run_snippet):
    output = run_snippet(INVALID.answer(TEXT))
    assert "callgate: schema_invalid: " in output
    assert "note: A" not in output
