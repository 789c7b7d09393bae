"""Real servers for tests: the gateway as a process, and a scripted upstream in a thread."""

import asyncio
import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from gateway.testing.upstream import ScriptedUpstream

PATIENCE_SECONDS = 30

_SETTINGS_PREFIXES = ("CALLGATE_", "OPENAI_", "ANTHROPIC_", "GEMINI_", "GOOGLE_")


@dataclass(frozen=True)
class GatewayProcess:
    process: subprocess.Popen
    port: int
    directory: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def pid(self):
        return self.process.pid

    @property
    def stdout(self):
        return (self.directory / "stdout").read_text()

    @property
    def stderr(self):
        return (self.directory / "stderr").read_text()

    def log(self):
        """The whole JSON lines written so far, parsed."""
        return [json.loads(line) for line in self.stderr.split("\n")[:-1] if line.startswith("{")]

    def decisions(self, at_least=0):
        """The decisions so far. A client can finish before its line is written, so say how many to await."""

        def logged():
            return [line for line in self.log() if line.get("event") == "decision"]

        self.wait_until(lambda: len(logged()) >= at_least, f"log {at_least} decisions")
        return logged()

    def is_healthy(self):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        with closing(connection), suppress(OSError):
            connection.request("GET", "/_callgate/health")
            return connection.getresponse().status == 200
        return False

    def wait_until(self, condition, goal):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise AssertionError(f"The gateway did not {goal}. It wrote:\n{self.stderr}")
            time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def loopback_environment():
    """This process's variables, less those that configure the gateway or an SDK, or divert traffic."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_SETTINGS_PREFIXES) and not name.upper().endswith("_PROXY")
    }


@contextmanager
def gateway_process(*arguments, config=None, env=None):
    """Runs `callgate serve ARGUMENTS` on a free port. `config` is TOML text; `env` adds variables."""
    with tempfile.TemporaryDirectory() as name:
        directory, port = Path(name), free_port()
        command = [sys.executable, "-m", "gateway", "serve", "--port", str(port), *map(str, arguments)]
        if config is not None:
            (directory / "callgate.toml").write_text(config)
            command += ["--config", str(directory / "callgate.toml")]
        with (directory / "stdout").open("w") as stdout, (directory / "stderr").open("w") as stderr:
            environment = loopback_environment() | (env or {})
            process = subprocess.Popen(command, stdout=stdout, stderr=stderr, env=environment)
        try:
            gateway = GatewayProcess(process, port, directory)
            gateway.wait_until(gateway.is_healthy, "become healthy")
            yield gateway
        finally:
            _stop(process)


def _stop(process):
    process.terminate()
    try:
        process.wait(PATIENCE_SECONDS)
    finally:
        process.kill()


@contextmanager
def threaded_upstream(*answers, **options):
    """A `ScriptedUpstream` on an event loop of its own, for clients that block."""
    upstream = ScriptedUpstream(*answers, **options)
    with closing(asyncio.new_event_loop()) as loop:
        thread = threading.Thread(target=loop.run_forever, daemon=True)
        thread.start()
        try:
            yield asyncio.run_coroutine_threadsafe(upstream.__aenter__(), loop).result()
        finally:
            asyncio.run_coroutine_threadsafe(upstream.__aexit__(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
