"""The programs on a new user's first pages, run as they are written."""

import shlex
import subprocess
import sys

import pytest

from gateway.testing.replies import Call, Reply
from tests.pages import blocks
from tests.processes import gateway_process, loopback_environment, threaded_upstream

REFUSAL = blocks("README.md", "text")[0].strip()


@pytest.mark.parametrize(
    ("page", "arguments", "printed"),
    [
        ("README.md", '{"city":"Oslo"}', "Oslo"),
        ("README.md", '{"city":5}', REFUSAL),
        ("docs/getting-started.md", '{"city":5}', "refused: schema_invalid"),
    ],
    ids=["allowed", "raised", "caught"],
)
def test_the_program(page, arguments, printed):
    assert printed in output(page, arguments)


def test_a_refusal_can_be_provoked():
    name, _, value = shlex.split(blocks("docs/getting-started.md", "sh")[-1])[0].partition("=")
    assert "refused: rule_violated" in output("docs/getting-started.md", '{"city":"Oslo"}', {name: value})


def output(page, arguments, variables=None):
    with (
        threaded_upstream(Reply(calls=[Call("weather", arguments)])) as upstream,
        gateway_process(
            config=f'providers = false\nupstreams.openai.url = "{upstream.url}/v1"', env=variables
        ) as gateway,
    ):
        program = blocks(page, "python")[0].replace("http://127.0.0.1:8642", gateway.url)
        environment = loopback_environment() | {"OPENAI_API_KEY": "unused"}
        done = subprocess.run(
            [sys.executable, "-c", program], env=environment, capture_output=True, text=True
        )
    return done.stdout + done.stderr.replace("\\'", "'")
