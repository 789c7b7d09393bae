"""`callgate demo`."""

import click

from gateway.demo import display
from gateway.demo.scenes import SCENES
from gateway.demo.stage import staged
from gateway.server.lifecycle import run


@click.command()
def demo() -> None:
    """Show what a client gets without and with callgate. It needs no key and no network."""
    run(_play())


async def _play() -> None:
    click.echo(display.OPENING)
    async with staged({}) as stage:
        for number, scene in enumerate(SCENES, 1):
            click.echo(display.comparison(number, scene, await stage.compare(scene)))
    click.echo(display.next_steps())
