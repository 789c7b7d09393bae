"""Recordings made with no server, and commands run as a user runs them."""

import json
import os
import socket
import subprocess
import sys
import sysconfig
from contextlib import contextmanager

from yarl import URL

from gateway.dialects import Target
from gateway.guard import Decision, Policy
from gateway.recording import Capture, Recorder
from gateway.testing import replies
from gateway.testing.replies import Call, Reply
from tests.judging import TOOLS, guard_for
from tests.processes import PATIENCE_SECONDS, loopback_environment

HEALTHY = Reply("Noting.", [Call("note", '{"text": "first"}'), Call("note", '{"text": "second"}')])
INVALID = Reply("Noting.", [Call("note", '{"mode": "private-value", "text": "and a long tail after it"}')])


def capture_of(path, request, reads, *, broken=False, **policy):
    """Reads as the server does: up to the end, the break or the first fault."""
    url, guard = URL(path), guard_for(path, request, **policy)
    capture = Capture(
        method="POST",
        target=Target(url.path, url.query),
        request_body=json.dumps(request).encode(),
        offer=guard.batch.offer,
        max_bytes=Policy(**policy).max_held_bytes,
    )
    capture.answered(200, {"Content-Type": "text/event-stream"})
    for data in reads:
        if guard.fault is None:
            capture.add(data)
            guard.feed(data)
    ended = guard.fault is None and not broken
    if ended:
        guard.finish()
    capture.close(ended=ended, broken=broken)
    decision = Decision("0123456789abcdef", "default", guard.dialect.name)
    decision.take(guard)
    return capture, decision


def record(directory, reply=HEALTHY, dialect="openai-chat", *, prompt="Do the task.", reads=None, **options):
    """Returns the new recording's folder."""
    path, request = replies.request(dialect, TOOLS, prompt=prompt)
    made = capture_of(path, request, reads or replies.frames(dialect, reply), **options)
    return directory / Recorder(directory, "all").save(*made)


@contextmanager
def offline_environment(**variables):
    """No provider is served or has a key, and an SDK that went around the gateway would reach nothing."""
    inherited = {
        name: value for name, value in loopback_environment().items() if not name.startswith("PYTEST_")
    }
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield inherited | {
            "CALLGATE_PROVIDERS": "false",
            "HTTPS_PROXY": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
            "PY_COLORS": "0",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTEST_PLUGINS": "gateway.testing.plugin,pytest_asyncio.plugin",
            **variables,
        }


def execute(*command, cwd=None, **variables):
    with offline_environment(**variables) as environment:
        return subprocess.run(
            list(map(str, command)),
            cwd=cwd,
            env=environment,
            capture_output=True,
            text=True,
            timeout=4 * PATIENCE_SECONDS,
        )


def callgate(*arguments, **options):
    return execute(sys.executable, "-m", "gateway", *arguments, **options)
