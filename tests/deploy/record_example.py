"""Makes the recordings of the Compose example anew: python -m tests.deploy.record_example."""

import shutil
import subprocess
import sys
from pathlib import Path

from gateway.testing.replies import Call, Reply
from tests.processes import gateway_process, loopback_environment, threaded_upstream

EXAMPLE = Path(__file__).parents[2] / "config/compose"
RECORDINGS = EXAMPLE / "recordings"
REPLIES = [Reply(calls=[Call("set_thermostat", f'{{"celsius": {degrees}}}')]) for degrees in (21, 70)]

if __name__ == "__main__":
    shutil.rmtree(RECORDINGS, ignore_errors=True)
    with (
        threaded_upstream(*REPLIES) as upstream,
        gateway_process(
            "--upstream", upstream.url, "--record", RECORDINGS, "--record-mode", "all"
        ) as gateway,
    ):
        variables = {"OPENAI_BASE_URL": f"{gateway.url}/v1", "OPENAI_API_KEY": "unused"}
        subprocess.run(
            [sys.executable, EXAMPLE / "app.py"], env=loopback_environment() | variables, check=True
        )
    # Recordings are private to their owner, and the container runs as another user.
    subprocess.run(["chmod", "-R", "go+rX", RECORDINGS], check=True)
