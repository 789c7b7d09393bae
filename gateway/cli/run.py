"""`callgate run`."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from gateway.cli.options import as_flags, gateway_options, refuse_idle_options
from gateway.settings import Settings
from gateway.testing.session import session

# As shells report them.
_CANNOT_RUN, _NOT_FOUND, _SIGNALLED = 126, 127, 128


@click.command(context_settings={"allow_interspersed_args": False})
@gateway_options
@click.option(
    "--expect",
    type=click.Choice(["allowed", "refused"]),
    help="Fail unless a response is allowed and none refused, or unless one is refused.",
)
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
def run(config: Path | None, expect: str | None, command: tuple[str, ...], **options: Any) -> None:
    """Run a command behind a gateway of its own, and sum up the decisions.

    The SDKs' base-URL variables point at the gateway, and one that was set already becomes that
    provider's upstream. Here --record keeps every exchange by default.

    The exit status is the command's. If that is 0 it becomes 1 when a request has no recording, a
    replay sees no request, or --expect is not met.

    \b
      callgate run --record recordings -- python agent.py
      callgate run --replay recordings --expect allowed -- python agent.py
    """
    with session(config, as_flags(options)) as running:
        refuse_idle_options(options, running.settings)
        _warn_of_earlier_recordings(running.settings)
        status = _execute(command, os.environ | running.environment)
    problems = running.problems(expect)
    click.echo("\n".join(running.summary() + [f"callgate: {problem}" for problem in problems]), err=True)
    sys.exit(status or int(bool(problems)))


def _warn_of_earlier_recordings(settings: Settings) -> None:
    directory = settings.record.directory
    if directory and settings.record.mode == "all" and any(each.is_dir() for each in directory.iterdir()):
        click.echo(
            f"callgate: {directory} is not empty, and a replay plays the earlier recordings first", err=True
        )


def _execute(command: Sequence[str], environment: Mapping[str, str]) -> int:
    try:
        # Windows finds `npm.cmd` for `npm` only this way.
        child = subprocess.Popen(command, executable=shutil.which(command[0]), env=environment)
    except OSError as error:
        click.echo(f"callgate: cannot run {command[0]}: {error.strerror}", err=True)
        sys.exit(_NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_RUN)

    def pass_on(number: int, _frame: object) -> None:
        # A terminal has sent Ctrl-C to the command as well, and a second one would cut its clean-up short.
        if number != signal.SIGINT or not (os.isatty(0) or os.isatty(2)):
            child.send_signal(number)

    earlier = {number: signal.signal(number, pass_on) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        status = child.wait()
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
    return _SIGNALLED - status if status < 0 else status
