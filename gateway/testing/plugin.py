"""The `callgate` fixture. Every run of pytest loads this module, so the gateway is imported only on use."""

import hashlib
import re
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from gateway.testing.session import Session

_OPTIONS = ("recordings", "expect", "inject", "pace", "ignore", "upstream", "config")
_SESSION = pytest.StashKey["Session"]()
_MAX_NAME_CHARACTERS = 80


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("callgate").addoption(
        "--callgate-record",
        action="store_true",
        help="let tests that have no recordings yet reach the provider, and record them",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"callgate({', '.join(_OPTIONS)}): options of the callgate fixture")


@pytest.fixture
def callgate(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> Iterator["Session"]:
    """A gateway that answers this test from its recordings, with the SDKs' variables pointing at it.

    Make the SDK's client after this fixture has run. `callgate.decisions` lists what was decided.
    """
    from gateway.settings import SettingsError
    from gateway.testing.session import session

    item, options = request.node, _options(request.node)
    config = item.path.parent / options["config"] if options.get("config") else None
    with ExitStack() as stack:
        try:
            running = item.stash[_SESSION] = stack.enter_context(session(config, _flags(item, options)))
        except SettingsError as error:
            raise _failure(str(error)) from None
        stack.callback(item.stash.__delitem__, _SESSION)
        for name, value in running.environment.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    """Checking here, and not in the fixture's teardown, makes a miss the test's own failure."""
    running = item.stash.get(_SESSION, None)
    try:
        result = yield
    finally:
        if running is not None:
            problems = running.problems(_options(item).get("expect"))
            item.add_report_section("call", "callgate", "\n".join(running.summary() + problems))
    if running is not None and problems:
        raise _failure("; ".join(problems))
    return result


def _options(item: pytest.Item) -> dict[str, Any]:
    """Those of a test's own marker override those of its class and its module."""
    options: dict[str, Any] = {}
    for marker in item.iter_markers("callgate"):
        if marker.args or not set(marker.kwargs) <= set(_OPTIONS):
            raise _failure(f"the marker takes only these keywords: {', '.join(_OPTIONS)}")
        options = {**marker.kwargs, **options}
    if options.get("expect") not in (None, "allowed", "refused"):
        raise _failure("expect must be 'allowed' or 'refused'")
    return options


def _flags(item: pytest.Item, options: dict[str, Any]) -> dict[str, Any]:
    from gateway.recording import find_recordings

    folder = item.path.parent / (options.get("recordings") or _own_folder(item))
    ignore = options.get("ignore")
    flags = {
        "upstream": options.get("upstream"),
        "replay.inject": options.get("inject"),
        "replay.pace": options.get("pace"),
        "replay.ignore": [ignore] if isinstance(ignore, str) else ignore and list(ignore),
    }
    if folder.is_dir() and find_recordings(folder):
        return flags | {"replay.directory": folder}
    if options.get("inject"):
        raise _failure(
            f"there are no recordings in {folder} to inject into: name a healthy test's recordings"
        )
    if not item.config.getoption("callgate_record"):
        raise _failure(f"there are no recordings in {folder}: make them with pytest --callgate-record")
    return flags | {"record.directory": folder, "record.mode": "all"}


def _own_folder(item: pytest.Item) -> Path:
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    name = ".".join([*classes, item.name])
    safe = re.sub(r"[^\w.-]+", "-", name, flags=re.ASCII).rstrip("-.")[:_MAX_NAME_CHARACTERS]
    if safe != name:  # two parameters can differ only in what a file name cannot hold
        safe += "-" + hashlib.sha256(name.encode()).hexdigest()[:8]
    return Path("recordings", item.path.stem, safe)


def _failure(sentence: str) -> BaseException:
    return pytest.fail.Exception(f"callgate: {sentence}", pytrace=False)
