"""The Dockerfile's own variables and commands, run with no container around them."""

import json
import shlex
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.processes import PATIENCE_SECONDS, GatewayProcess, free_port

ROOT = Path(__file__).parents[2]


def instructions():
    lines = (ROOT / "Dockerfile").read_text().replace("\\\n", "").splitlines()
    return [tuple(line.split(" ", 1)) for line in lines if line and not line.startswith("#")]


def last(name):
    return dict(instructions())[name]


def environment(variables, programs=Path(sys.executable).parent):
    """All that a container would see. `programs` stands for the folder that the image puts on its PATH."""
    own = dict(pair.split("=", 1) for pair in shlex.split(last("ENV")))
    return own | {"PATH": str(programs)} | variables


def health_check(variables):
    command = json.loads(last("HEALTHCHECK").partition(" CMD ")[2])
    return subprocess.run(command, env=variables, capture_output=True).returncode


@contextmanager
def container(variables):
    """The image's entry point, on a free port, once the image's health check passes."""
    port = free_port()
    variables = variables | {"CALLGATE_PORT": str(port)}
    command = json.loads(last("ENTRYPOINT")) + json.loads(last("CMD"))
    with tempfile.TemporaryDirectory() as name, Path(name, "stderr").open("w") as log:
        process = subprocess.Popen(command, cwd=name, env=variables, stdout=log, stderr=log)
        try:
            gateway = GatewayProcess(process, port, Path(name))
            gateway.wait_until(gateway.is_healthy, "become healthy")
            assert health_check(variables) == 0
            yield gateway
            process.terminate()
            assert process.wait(PATIENCE_SECONDS) == 0
        finally:
            process.kill()
