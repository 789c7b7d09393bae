"""Starts each proxy on loopback, and reads its CPU clock and memory."""

import http.client
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

import psutil

from bench import BenchError
from bench.upstream import TICKET
from gateway.testing.replies.script import MODEL
from tests.processes import free_port, loopback_environment

HERE = Path(__file__).parent
START_PATIENCE_SECONDS = 90
LITELLM_DOWNLOADS = (
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "BLOG_POSTS",
    "AUTOROUTER_PRESETS",
    "POLICY_TEMPLATES",
)


@dataclass(frozen=True)
class Launch:
    command: list[str | Path]
    headers: dict[str, str] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    ready_path: str | None = None  # Without one, a proxy is ready when it accepts a connection.
    rewrites: bool = False  # Whether it may serialise requests and frames anew.


@dataclass(frozen=True)
class Proxy:
    name: str
    launch: Launch
    port: int
    process: psutil.Process
    start_seconds: float

    def cpu_seconds(self) -> float:
        """User and system time of all its threads. Each proxy here is one process."""
        if sys.platform == "linux":
            # The clock that clock_getcpuclockid(3) names counts nanoseconds; /proc counts 10 ms ticks.
            return time.clock_gettime(~self.process.pid << 3 | 2)
        return sum(self.process.cpu_times()[:2])

    def resident_megabytes(self) -> float:
        return self.process.memory_info().rss / 1e6


@contextmanager
def running(name: str, upstream: str, settings: str = "") -> Iterator[Proxy]:
    """The named proxy in front of `upstream`, with its log going to a file. `settings` is callgate's TOML."""
    with tempfile.TemporaryDirectory(prefix="callgate-bench-") as temporary:
        directory, port = Path(temporary), free_port()
        launch = LAUNCHERS[name](upstream, port, directory)
        command, environment = launch.command, loopback_environment() | launch.environment
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed program starts from bytecode.
        if settings and name == "callgate":
            (directory / "settings.toml").write_text(settings)
            command = [*command, "--config", "settings.toml"]
        with (directory / "log").open("w") as log:
            started = time.perf_counter()
            process = subprocess.Popen(command, cwd=directory, env=environment, stdout=log, stderr=log)
        try:
            while not _is_ready(port, launch.ready_path):
                if process.poll() is not None or time.perf_counter() - started > START_PATIENCE_SECONDS:
                    raise BenchError(f"{name} did not start. It wrote:\n{(directory / 'log').read_text()}")
                time.sleep(0.003)
            yield Proxy(name, launch, port, psutil.Process(process.pid), time.perf_counter() - started)
        finally:
            process.kill()
            process.wait()


def _is_ready(port: int, path: str | None) -> bool:
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=10)) as connection, suppress(OSError):
        connection.connect()
        if path is None:
            return True
        connection.request("GET", path)
        return connection.getresponse().status == 200
    return False


def _callgate(upstream: str, port: int, directory: Path) -> Launch:
    arguments = ["serve", "--upstream", upstream, "--port", str(port)]
    return Launch([sys.executable, "-m", "gateway", *arguments], ready_path="/_callgate/ready")


def _relay(upstream: str, port: int, directory: Path) -> Launch:
    return Launch([sys.executable, HERE / "relay.py", upstream, str(port)])


def _nginx(upstream: str, port: int, directory: Path) -> Launch:
    program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    if program is None:
        raise BenchError(
            "nginx is not installed: install it (nginx-light will do), or omit it from --proxies."
        )
    config = _filled("nginx.conf", directory, upstream=upstream.removeprefix("http://"), port=port)
    return Launch([program, "-p", directory, "-c", config, "-e", "stderr"])


def _portkey(upstream: str, port: int, directory: Path) -> Launch:
    server = _installed("portkey", "node_modules/@portkey-ai/gateway/build/start-server.js")
    headers = {
        "authorization": "Bearer unused",
        "x-portkey-provider": "openai",
        "x-portkey-custom-host": f"{upstream}/v1",
        "x-portkey-forward-headers": TICKET,
    }
    node: list[str | Path] = ["node", "--require", HERE / "peers/loopback.cjs"]
    return Launch([*node, server, f"--port={port}", "--headless"], headers, rewrites=True)


def _litellm(upstream: str, port: int, directory: Path) -> Launch:
    program, key = _installed("litellm", "bin/litellm"), f"sk-{secrets.token_hex()}"
    config = _filled("litellm.yaml", directory, upstream=upstream, model=MODEL)
    return Launch(
        [program, "--config", config, "--host", "127.0.0.1", "--port", str(port)],
        {"authorization": f"Bearer {key}"},
        {"LITELLM_MASTER_KEY": key} | {f"LITELLM_LOCAL_{name}": "True" for name in LITELLM_DOWNLOADS},
        rewrites=True,
    )


def _installed(name: str, entry: str) -> Path:
    path = HERE / ".cache" / name / entry
    if not path.exists():
        raise BenchError(f"{name} is not installed: run `make bench-{name}`, or omit it from --proxies.")
    return path


def _filled(template: str, directory: Path, **values: object) -> Path:
    path = directory / template
    path.write_text(Template((HERE / "peers" / template).read_text()).substitute(values))
    return path


LAUNCHERS: dict[str, Callable[[str, int, Path], Launch]] = {
    "callgate": _callgate,
    "relay": _relay,
    "nginx": _nginx,
    "portkey": _portkey,
    "litellm": _litellm,
}
