"""The Node clients, all driven through one process that runs loops.js."""

import atexit
import json
import subprocess
from dataclasses import asdict
from functools import cache
from pathlib import Path

from gateway.testing.replies import DIALECTS
from tests.sdk.driver import Client

HERE = Path(__file__).parent


@cache
def _driver():
    pipe = subprocess.PIPE
    process = subprocess.Popen(["node", "loops.js"], cwd=HERE, stdin=pipe, stdout=pipe, text=True)
    atexit.register(process.communicate)  # It exits at the end of its input.
    return process


def _run_javascript(source):
    command = ["node", "--input-type=module"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, input=source, cwd=HERE, text=True, timeout=60, **output).stdout


def _client(name, package, dialects, loop):
    def converse(run):
        print(json.dumps({"loop": loop, "run": asdict(run)}), file=_driver().stdin, flush=True)
        vars(run).update(json.loads(_driver().stdout.readline()))

    version = json.loads((HERE / "node_modules" / package / "package.json").read_text())["version"]
    return Client(name, version, tuple(dialects), converse, _run_javascript)


CLIENTS = [
    _client("openai (Node)", "openai", ["openai-chat", "openai-responses"], "openai"),
    _client("ResponsesToolRunner (Node)", "openai", ["openai-responses"], "responsesRunner"),
    _client("@anthropic-ai/sdk", "@anthropic-ai/sdk", ["anthropic"], "anthropic"),
    _client("Vercel AI SDK", "ai", DIALECTS, "vercel"),
    _client("@ai-sdk/openai-compatible", "@ai-sdk/openai-compatible", ["openai-chat"], "vercelCompatible"),
]
