import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.deploy import image
from tests.deploy.image import ROOT
from tests.processes import free_port

NO_PROVIDERS = {"CALLGATE_PROVIDERS": "false"}
SHELL = dict(os.environ)  # as it is before the tests clear it: pip may need the proxy


def build_stage():
    steps = image.instructions()
    return steps[1 : [name for name, _ in steps].index("FROM", 1)]


def test_the_build_context_is_exactly_what_is_copied():
    copied = {source for name, text in build_stage() if name == "COPY" for source in text.split()[:-1]}
    ignored = (ROOT / ".dockerignore").read_text().splitlines()
    assert "*" in ignored
    assert {line[1:] for line in ignored if line.startswith("!")} == copied


def test_the_user_is_a_number_other_than_root():
    assert int(image.last("USER").partition(":")[0]) > 0


def test_the_health_check_ignores_a_proxy_and_fails_with_no_gateway():
    variables = image.environment(NO_PROVIDERS | {"http_proxy": f"http://127.0.0.1:{free_port()}"})
    with image.container(variables) as gateway:
        variables["CALLGATE_PORT"] = str(gateway.port)
        assert image.health_check(variables) == 0
    assert image.health_check(variables) == 1


@pytest.mark.skipif(os.environ.get("CI") != "true", reason="It downloads packages: set CI=true to run it.")
def test_the_build_steps_make_a_gateway_that_serves(tmp_path):
    source, prefix = tmp_path / "src", tmp_path / "callgate"
    source.mkdir()
    variables = SHELL | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"}
    for name, text in build_stage():
        if name == "COPY":
            *origins, target = text.split()
            for origin in origins:
                (shutil.copytree if (ROOT / origin).is_dir() else shutil.copy)(ROOT / origin, source / target)
        elif name == "RUN":
            command = text.replace("/opt/callgate", str(prefix))
            subprocess.run(command, shell=True, cwd=source, env=variables, check=True)
    shutil.rmtree(source)
    with image.container(image.environment(NO_PROVIDERS, prefix / "bin")) as gateway:
        assert "callgate is listening" in gateway.stderr
