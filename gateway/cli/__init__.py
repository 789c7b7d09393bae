"""The command line. Each command is the function of its own name, in the module of its own name."""

import sys
from importlib import import_module
from typing import Any

import click

from gateway.settings import SettingsError

COMMANDS = ("serve", "run", "replay", "explain", "demo")


class _Commands(click.Group):
    """Imports a command only when it is used, which keeps start-up short."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For a mistyped name, click suggests the nearest of those that are loaded.
        for name in [cmd_name] if cmd_name in COMMANDS else COMMANDS:
            command = getattr(import_module(f"{__name__}.{name}"), name)
            command.short_help = command.get_short_help_str(limit=sys.maxsize)  # wrapped, and not cut
            self.add_command(command)
        return super().get_command(ctx, cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SettingsError as error:
            click.echo(f"callgate: {error}", err=True)
            ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="callgate")
def main() -> None:
    """A local proxy that releases a model's tool calls only when the whole batch is valid.

    Try `callgate demo` first: it needs no key and no network.
    """
