"""The files in config/, and the TOML and Python in the docs."""

import json
import re
from dataclasses import replace
from pathlib import Path

import aiohttp
import pytest

from gateway.server import serving
from gateway.settings import load_settings
from gateway.settings.checking import definition
from gateway.testing.replies import Call, Reply, request
from gateway.testing.upstream import ScriptedUpstream
from tests.pages import ROOT, blocks

CONFIG = ROOT / "config"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
KEYS = {"LOCAL_KEY": "key", "AZURE_OPENAI_KEY": "key"}


async def outcome(file, *replies, prefix=""):
    """The last decision when an upstream on loopback stands in for the file's own."""
    async with ScriptedUpstream(*replies) as upstream:
        address = f"upstreams.{prefix}.url" if prefix else "upstream"
        settings = load_settings(file, {"port": 0, address: upstream.url}, environment={})
        async with serving(settings) as gateway, aiohttp.ClientSession(gateway.url) as http:
            decisions = []
            gateway.services.listeners.append(decisions.append)
            path, sent = request(
                "openai-chat", {name: {} for name in ("write_file", "run_command", "delete_file")}
            )
            await (await http.post(f"/{prefix}".rstrip("/") + path, json=sent)).read()
    return decisions[-1]


def calling(*calls):
    return Reply(calls=[Call(name, json.dumps(arguments)) for name, arguments in calls])


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("file", sorted(CONFIG.glob("*.toml")), ids=lambda file: file.name)
async def test_every_example_serves(file):
    assert (await outcome(file, Reply("Hi"))).verdict == "allowed"


def test_the_annotated_example_holds_the_defaults():
    annotated = load_settings(CONFIG / "callgate.toml", environment={})
    assert replace(annotated, config_file=None) == load_settings(environment={})


@pytest.mark.parametrize(
    ("calls", "rule"),
    [
        ([("write_file", {"path": "src/a.py"}), ("run_command", {"command": "make test"})], None),
        ([("write_file", {})], "writes stay in src and tests"),
        ([("write_file", {"path": ["src/a.py"]})], "writes stay in src and tests"),
        ([("write_file", {"path": "src/../.env"})], "writes stay in src and tests"),
        ([("write_file", {"path": "/etc/x\nsrc/a"})], "writes stay in src and tests"),
        ([("run_command", {})], "known commands only"),
        ([("run_command", {"command": ["make test"]})], "known commands only"),
        ([("run_command", {"command": "git diff ../"})], "known commands only"),
        *(([("delete_file", given)], "no deleting") for given in ({}, {"path": 1}, {"path": "../a"})),
        (
            [("write_file", {"path": "src/a"}), ("write_file", {"path": "src/./a"})],
            "batch_checks:one_write_per_file",
        ),
    ],
)
async def test_the_coding_agents_rules(calls, rule):
    decision = await outcome(CONFIG / "coding-agent.toml", calling(*calls))
    assert (decision.reason, decision.fault and decision.fault.rule) == (rule and "rule_violated", rule)


async def test_the_observing_example_records_what_it_would_refuse():
    decision = await outcome(CONFIG / "observe.toml", calling(("shred", {})))
    assert (decision.status, decision.reason) == (200, "tool_not_offered")
    assert Path(".callgate/recordings", decision.recording).is_dir()


async def test_the_local_model_gets_two_more_tries():
    bad, good = calling(("shred", {})), calling(("write_file", {}))
    decision = await outcome(CONFIG / "local-model.toml", bad, bad, good, prefix="local")
    assert (decision.verdict, decision.attempt) == ("allowed", 3)


@pytest.mark.parametrize("page", ["configuration.md", "policy.md"])
def test_the_toml_in_the_docs_loads(page):
    examples = blocks(ROOT / "docs" / page, "toml")
    assert examples
    for text in examples:
        Path("example.toml").write_text(text)
        load_settings(Path("example.toml"), environment=KEYS)


def test_the_rules_and_validator_in_the_docs_are_the_tested_ones():
    page = ROOT / "docs" / "policy.md"
    for paragraph in next(each for each in blocks(page, "toml") if "[[rules]]" in each).split("\n\n"):
        assert paragraph in (CONFIG / "coding-agent.toml").read_text()
    assert blocks(page, "python")[0] in (CONFIG / "batch_checks.py").read_text()


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "configuration.md").read_text()
    for table in ([], ["guard"], ["limits"], ["record"], ["replay"], ["upstreams", "any"], ["rules", "0"]):
        for name in definition(table)["properties"]:
            assert re.search(rf"`\[*{name}[].`]", page), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                anchor
            )
