"""The options that `serve` and `run` share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from gateway.settings import Settings, SettingsError

F = TypeVar("F", bound=Callable[..., Any])

_FOLDER = click.Path(file_okay=False, path_type=Path)
_FAULTS = click.Choice(["cut-last-call", "drop-ending", "duplicate-id"])

config_option = click.option(
    "--config", metavar="FILE", type=click.Path(path_type=Path), help="Read settings from a TOML file."
)

# A parameter is named for its setting, with "__" between a table and its member, as in the environment.
_OPTIONS = (
    click.option(
        "--upstream",
        metavar="URL",
        help="Guard the server at this base URL, such as http://127.0.0.1:8000/v1, not the known providers.",
    ),
    config_option,
    click.option("--host", metavar="ADDRESS", help="Listen here.  [default: 127.0.0.1]"),
    click.option("--port", type=int, metavar="N", help="Listen on this port; 0 takes a free one."),
    click.option(
        "--record",
        "record__directory",
        metavar="DIR",
        type=_FOLDER,
        help="Keep recordings of the responses here.",
    ),
    click.option(
        "--record-mode",
        "record__mode",
        type=click.Choice(["refused", "all"]),
        help="Which responses --record keeps.",
    ),
    click.option(
        "--replay",
        "replay__directory",
        metavar="DIR",
        type=_FOLDER,
        help="Answer from these recordings, with no network.",
    ),
    click.option(
        "--replay-pace",
        "replay__pace",
        type=click.Choice(["fast", "recorded"]),
        help="How fast --replay plays.",
    ),
    click.option(
        "--inject", "replay__inject", type=_FAULTS, help="Put this fault into the replayed responses."
    ),
)


def gateway_options(command: F) -> F:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def as_flags(options: dict[str, Any]) -> dict[str, Any]:
    """The options other than `config`, as `load_settings` takes them."""
    return {name.replace("__", "."): value for name, value in options.items()}


def refuse_idle_options(options: dict[str, Any], settings: Settings) -> None:
    """Someone who gives one of these believes that the gateway records, or that it is offline."""
    if options["record__mode"] and not settings.record.directory:
        raise SettingsError("--record-mode needs a folder to record in: name it with --record")
    if options["replay__pace"] and not settings.replay.directory:
        raise SettingsError("--replay-pace needs recordings to play: name them with --replay")
