"""`callgate demo`."""

import asyncio
import shlex
import shutil
import sys
from tempfile import TemporaryDirectory
from typing import Any

import click

from gateway.demo import display
from gateway.demo.scenes import MORE_TRAFFIC, SCENES
from gateway.demo.stage import staged
from gateway.server.lifecycle import on_signals, run


@click.command()
@click.option("--serve", is_flag=True, help="Then stay running, with the inspector page filled.")
@click.option("--port", default=0, metavar="N", help="Listen on this port, and not on a free one.")
def demo(serve: bool, port: int) -> None:
    """Show what a client gets without and with callgate. It needs no key and no network."""
    if not serve:
        return run(_play({"port": port}, serve=False))
    with TemporaryDirectory(prefix="callgate-demo-") as folder:
        return run(_play({"port": port, "record.directory": folder, "record.mode": "all"}, serve=True))


async def _play(flags: dict[str, Any], *, serve: bool) -> None:
    async with staged(flags) as stage:
        click.echo(display.OPENING)
        for number, scene in enumerate(SCENES, 1):
            click.echo(display.comparison(number, scene, await stage.compare(scene)))
        click.echo(display.next_steps(_program(), is_serving=serve))
        if serve:
            stopping = asyncio.Event()
            on_signals(stopping.set)
            for dialect, reply in MORE_TRAFFIC:
                await stage.send(dialect, reply)
            click.echo(display.invitation(stage.gateway.url))
            await stopping.wait()


def _program() -> str:
    """What starts callgate in the user's shell. After `make demo` it is not on the path."""
    if shutil.which("callgate"):
        return "callgate"
    is_module = sys.argv[0].endswith("__main__.py")
    return shlex.join([sys.orig_argv[0], "-m", "gateway"] if is_module else sys.argv[:1])
