import re
import sys
import tomllib

from gateway.recording import find_recordings
from gateway.testing.replies import Reply
from tests.processes import threaded_upstream
from tests.recording.making import HEALTHY, INVALID, execute, record

PREAMBLE = """
import os, urllib.error, urllib.request, json
import aiohttp, pytest
from gateway.testing import replies
from tests.judging import TOOLS

def request(prompt="Do the task."):
    _, body = replies.request("openai-chat", TOOLS, prompt=prompt)
    return os.environ["OPENAI_BASE_URL"] + "/chat/completions", body

def ask(*prompt):
    url, body = request(*prompt)
    try:
        return urllib.request.urlopen(url, json.dumps(body).encode()).read()
    except urllib.error.HTTPError:
        return None
"""


def run_tests(pytestconfig, project, source, *options, **environment):
    """Returns each test's outcome by name, and all that pytest printed."""
    (project / "test_mine.py").write_text(PREAMBLE + source)
    environment["PYTHONPATH"] = str(pytestconfig.rootpath)
    done = execute(
        sys.executable, "-m", "pytest", "-v", "--strict-markers", *options, cwd=project, **environment
    )
    return dict(re.findall(r"^test_mine.py::(.+) ([A-Z]+) ", done.stdout, re.MULTILINE)), done.stdout


def test_the_plugin_is_registered_and_loads_nothing_heavy(pytestconfig):
    project = tomllib.loads((pytestconfig.rootpath / "pyproject.toml").read_text())["project"]
    (module,) = project["entry-points"]["pytest11"].values()
    program = (
        f"import pytest, sys; before = {{*sys.modules}}; import {module}; print(*{{*sys.modules}} - before)"
    )
    loaded = set(execute(sys.executable, "-c", program).stdout.split())
    foreign = {name for name in loaded if name.partition(".")[0] not in sys.stdlib_module_names}
    assert foreign == {"gateway", "gateway.testing", module}


def test_sync_and_async_tests_record_once_and_then_replay(pytestconfig, tmp_path):
    source = """
@pytest.mark.parametrize("prompt", ["a/b", "a:b"])
def test_sync(callgate, prompt):
    assert prompt.encode() in ask(prompt)
    assert [each.verdict for each in callgate.decisions] == ["allowed"]

class TestGroup:
    @pytest.mark.asyncio
    async def test_async(self, callgate):
        url, body = request("c")
        async with aiohttp.request("POST", url, json=body) as response:
            assert b'"c"' in await response.read()
        assert len(callgate.decisions) == 1

def test_the_variables_are_put_back():
    assert "OPENAI_API_BASE" not in os.environ
"""
    with threaded_upstream(respond=lambda seen: Reply(seen.json["messages"][0]["content"])) as upstream:
        for options in (["--callgate-record"], ["--callgate-record"], []):
            outcomes, output = run_tests(
                pytestconfig, tmp_path, source, *options, OPENAI_BASE_URL=upstream.url
            )
            assert list(outcomes.values()) == ["PASSED"] * 4, output
    assert len(upstream.requests) == 3
    folders = [each.parent.name for each in find_recordings(tmp_path / "recordings" / "test_mine")]
    assert (folders[0], len(set(folders))) == ("TestGroup.test_async", 3)


def test_what_went_wrong_fails_the_test_that_met_it(pytestconfig, tmp_path):
    record(tmp_path / "healthy", HEALTHY)
    record(tmp_path / "invalid", INVALID)
    (tmp_path / "strict.toml").write_text("rules = [{ tool = 'note', deny = true }]")
    source = """
pytestmark = pytest.mark.callgate(recordings="healthy")

def test_miss(callgate):
    ask("Other.")

@pytest.mark.callgate(ignore="messages.0", expect="allowed")
def test_ignored(callgate):
    ask("Other.")

def test_silent(callgate):
    pass

@pytest.mark.callgate(recordings="invalid", expect="allowed")
def test_unmet(callgate):
    ask()

@pytest.mark.callgate(config="strict.toml")
def test_config(callgate):
    ask()
    assert callgate.decisions[0].reason == "rule_violated"

@pytest.mark.callgate(recordings="absent")
def test_unrecorded(callgate):
    pass

@pytest.mark.callgate(inject="typo")
def test_bad_value(callgate):
    pass

@pytest.mark.callgate(injcet="drop-ending")
def test_bad_keyword(callgate):
    pass
"""
    outcomes, output = run_tests(pytestconfig, tmp_path, source)
    assert outcomes == {
        **dict.fromkeys(("test_ignored", "test_config"), "PASSED"),
        **dict.fromkeys(("test_miss", "test_silent", "test_unmet"), "FAILED"),
        **dict.fromkeys(("test_unrecorded", "test_bad_value", "test_bad_keyword"), "ERROR"),
    }, output
    for sentence in (
        "messages.0 differs",
        "the replay saw no request",
        "expected no refusal",
        "make them with pytest --callgate-record",
        "replay.inject",
        "the marker takes only these keywords",
    ):
        assert sentence in output
