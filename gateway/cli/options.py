"""The options that `serve` and `run` share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

_FOLDER = click.Path(file_okay=False, path_type=Path)
_FAULTS = click.Choice(["cut-last-call", "drop-ending", "duplicate-id"])

config_option = click.option(
    "--config", metavar="FILE", type=click.Path(path_type=Path), help="Read settings from a TOML file."
)

# A parameter is named for its setting, with "__" between a table and its member, as in the environment.
_OPTIONS = (
    click.option(
        "--upstream", metavar="URL", help="Stand in for this URL, not for the well-known providers."
    ),
    config_option,
    click.option("--host", metavar="ADDRESS", help="Listen here.  [default: 127.0.0.1]"),
    click.option("--port", type=int, metavar="N", help="Listen on this port; 0 takes a free one."),
    click.option("--record", "record__directory", metavar="DIR", type=_FOLDER, help="Keep recordings here."),
    click.option(
        "--record-mode",
        "record__mode",
        type=click.Choice(["refused", "all"]),
        help="Which exchanges to keep.",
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
        help="How fast to play them.",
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
