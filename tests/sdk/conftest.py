"""Every test here runs once for each client and dialect. `make test-clients` swaps in the other clients."""

import importlib
from functools import partial

import pytest
import trustme

from tests.processes import gateway_process, threaded_upstream
from tests.sdk.driver import Run
from tests.sdk.scenarios import DONE

NO_TELEMETRY = {
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
}


def pytest_addoption(parser):
    parser.addoption("--clients", default="tests.sdk.official", help="the module whose CLIENTS are tested")


def pytest_generate_tests(metafunc):
    clients = importlib.import_module(metafunc.config.getoption("clients")).CLIENTS
    if "dialect" in metafunc.fixturenames:
        pairs = [pytest.param(c, d, id=f"{c.name}-{d}") for c in clients for d in c.dialects]
        metafunc.parametrize(("client", "dialect"), pairs)
    else:
        with_snippets = [client for client in clients if not client.hides_errors]
        metafunc.parametrize("client", with_snippets, ids=lambda client: client.name)


@pytest.fixture(scope="session")
def lone_certificate():
    """Each new client parses the trust store, and the system's costs a third of these tests' time."""
    with trustme.CA().cert_pem.tempfile() as path:
        yield path


@pytest.fixture(autouse=True)
def _nothing_leaves_loopback(monkeypatch, lone_certificate):
    monkeypatch.setenv("SSL_CERT_FILE", lone_certificate)
    for name, value in NO_TELEMETRY.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def upstream():
    with threaded_upstream() as upstream:
        yield upstream


@pytest.fixture(scope="session")
def serve(upstream):
    """Starts a gateway process in front of the upstream, given its `[guard]` settings."""
    return lambda settings="": gateway_process("--upstream", upstream.url, config=f"[guard]\n{settings}")


@pytest.fixture(scope="session")
def gateway(serve):
    with serve() as gateway:
        yield gateway


@pytest.fixture
def script(upstream):
    """Sets how the model answers its first requests. After those it says that it is done."""

    def respond(turns, seen):
        return next(turns, lambda _: DONE)(seen)

    def start(*turns):
        upstream.requests.clear()
        upstream.respond = partial(respond, iter(turns))

    return start


@pytest.fixture
def converse(client, dialect, script):
    """Runs the client's tool loop against `server`, the model answering with `turns`."""

    def converse(server, *turns, **options):
        script(*turns)
        run = Run(dialect, server.url, **options)
        client.converse(run)
        run.ran.sort(key=str)  # Some frameworks run a batch in parallel.
        return run

    return converse
