import json
import re
import subprocess
import sys
import sysconfig
import urllib.request
from pathlib import Path

import pytest

from gateway.demo import display
from gateway.demo.scenes import MORE_TRAFFIC, SCENES
from gateway.demo.stage import staged
from tests.processes import PATIENCE_SECONDS, free_port, loopback_environment

DEMO = [sys.executable, "-m", "gateway", "demo"]
SCRIPTS = Path(sysconfig.get_path("scripts"))


@pytest.fixture(scope="module")
def output():
    """The demo, run by a user whose variables would break it if it read them."""
    nowhere = f"http://127.0.0.1:{free_port()}"
    variables = {
        "CALLGATE_GUARD__MODE": "observe",
        "CALLGATE_CONFIG": "missing.toml",
        "CALLGATE_TOKEN": "a-token-that-the-demo-lacks",
        "http_proxy": nowhere,
        "HTTP_PROXY": nowhere,
        "PATH": str(SCRIPTS),  # or else it prints the program's path, whose length is anything
    }
    done = subprocess.run(
        DEMO, env=loopback_environment() | variables, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture(autouse=True)
def restore_no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "")


def columns(output, number):
    scene = re.split(r"^\d\. ", output, flags=re.MULTILINE)[number]
    rows = [line.split("|") for line in scene.splitlines() if "|" in line][1:]
    return [" ".join(" ".join(side).split()) for side in zip(*rows, strict=True)]


def test_a_healthy_batch_is_the_same_on_both_sides(output):
    direct, guarded = columns(output, 1)
    assert direct == guarded
    assert "call read_file" in guarded and "call run_tests" in guarded


@pytest.mark.parametrize(
    ("number", "reason"), [(2, "truncated"), (3, "schema_invalid"), (4, "schema_invalid")]
)
def test_a_bad_batch_reaches_only_the_unguarded_client(output, number, reason):
    direct, guarded = columns(output, number)
    assert "call write_file" in direct and "error" not in direct
    assert f"error callgate: {reason}:" in guarded and "{" not in guarded


def test_the_bytes_saved_add_up(output):
    found = re.search(r"after ([\d,]+) of ([\d,]+) bytes, which saved ([\d,]+)", " ".join(output.split()))
    generated, whole, saved = (int(each.replace(",", "")) for each in found.groups())
    assert 0 < generated < saved == whole - generated


def test_it_fits_80_columns_and_ends_with_the_base_urls(output):
    assert max(map(len, output.splitlines())) < 80
    assert "export OPENAI_BASE_URL=http://127.0.0.1:8642/openai/v1" in output.partition("4. ")[2]


@pytest.mark.parametrize(
    "program", ["callgate", f"{SCRIPTS.name}/callgate", f"{SCRIPTS.name}/python -m gateway"]
)
def test_the_commands_that_it_suggests_work_in_the_users_shell(program, tmp_path):
    environment = loopback_environment() | {"PATH": str(SCRIPTS if program == "callgate" else tmp_path)}
    printed = subprocess.check_output(
        [*program.split(), "demo"], cwd=SCRIPTS.parent, env=environment, text=True, timeout=PATIENCE_SECONDS
    )
    assert f"  {program} serve\n" in printed and f" {program} demo --serve" in printed


async def test_what_it_shows_is_what_the_gateway_did():
    async with staged({"guard.mode": "observe"}) as stage, staged({}) as beside:
        assert stage.gateway.url != beside.gateway.url
        shown = display.comparison(3, SCENES[2], await stage.compare(SCENES[2]))
    assert "Allowed" in shown and "schema_invalid" not in shown


def test_serve_stays_up_with_the_inspector_filled_and_then_cleans_up(tmp_path):
    environment = loopback_environment() | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([*DEMO, "--serve"], env=environment, stdout=subprocess.PIPE, text=True) as demo:
        try:
            address = next(line.split()[1] for line in demo.stdout if "/_callgate/" in line)
            fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
            rows = json.load(fetch(f"{address}api/exchanges"))["rows"]
            oldest = json.load(fetch(f"{address}api/exchanges/{rows[-1]['key']}"))
        finally:
            demo.terminate()
        assert demo.wait(PATIENCE_SECONDS) == 0
    assert len(rows) == len(SCENES) + len(MORE_TRAFFIC)
    assert oldest["recording"]["calls"][0]["text"]["after"] == SCENES[0].reply.calls[0].arguments
    assert list(tmp_path.iterdir()) == []
