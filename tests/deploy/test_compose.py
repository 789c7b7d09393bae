"""The services of docker-compose.yml as processes.

No name such as `gateway` resolves here, so each client is given the next service as its HTTP proxy. The
URLs and Host headers stay those of the file.
"""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from gateway.testing.replies import Reply
from tests.deploy import image
from tests.deploy.image import ROOT
from tests.processes import threaded_upstream


def services(**shell):
    text = (ROOT / "docker-compose.yml").read_text()
    text = re.sub(r"\$\{(\w+):-(.*?)}", lambda found: shell.get(found[1], found[2]), text)
    return yaml.safe_load(text)["services"]


def mounted(service, text):
    for volume in service.get("volumes", []):
        source, target, _ = volume.split(":")
        text = text.replace(target, str(ROOT / source))
    return text


def started(service, **more):
    variables = {name: mounted(service, value) for name, value in service["environment"].items()}
    return image.container(image.environment(variables | more))


def output_of(app, gateway):
    command = [sys.executable, mounted(app, app["command"][1])]
    variables = app["environment"] | {"http_proxy": gateway.url}
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=True).stdout


def compose_command():
    for command in (["docker-compose"], ["docker", "compose"]):
        if (
            shutil.which(command[0])
            and not subprocess.run([*command, "version"], capture_output=True).returncode
        ):
            return command
    return pytest.skip("Docker Compose is not installed.")


def test_with_no_key_the_app_gets_one_call_and_one_refusal():
    file = services()
    with started(file["recorded"]) as recorded, started(file["gateway"], http_proxy=recorded.url) as gateway:
        lines = output_of(file["app"], gateway).splitlines()
        assert [decision["verdict"] for decision in gateway.decisions(2)] == ["allowed", "refused"]
        assert [decision["status"] for decision in recorded.decisions(2)] == [200, 200]
    assert lines[1].strip() == 'run set_thermostat({"celsius": 21})'
    assert lines[3].strip().startswith("error 400: callgate: schema_invalid:")


def test_one_variable_switches_to_a_provider():
    with threaded_upstream(respond=lambda seen: Reply("Live.")) as provider:
        file = services(UPSTREAM=f"{provider.url}/v1", OPENAI_API_KEY="from-the-shell")
        with started(file["gateway"]) as gateway:
            assert output_of(file["app"], gateway).count("Live.") == 2
    seen = {(each.path, each.headers["Authorization"]) for each in provider.requests}
    assert seen == {("/v1/chat/completions", "Bearer from-the-shell")}


def test_another_service_name_is_turned_away():
    file = services()
    file["app"]["environment"]["OPENAI_BASE_URL"] = "http://other:8642/v1"
    with threaded_upstream() as provider, started(file["gateway"], CALLGATE_UPSTREAM=provider.url) as gateway:
        assert output_of(file["app"], gateway).count("error 403: callgate: host_not_allowed") == 2


@pytest.mark.parametrize("shell", [{}, {"UPSTREAM": "http://127.0.0.1:1/v1"}])
def test_compose_reads_the_file_as_these_tests_do(shell):
    command = [*compose_command(), "--env-file", os.devnull, "config", "--format", "json"]
    variables = {name: os.environ[name] for name in ("PATH", "HOME")} | shell
    read = json.loads(subprocess.check_output(command, cwd=ROOT, env=variables))["services"]
    assert {name: each["environment"] for name, each in read.items()} == {
        name: each["environment"] for name, each in services(**shell).items()
    }
