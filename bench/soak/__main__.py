"""The command line: run some sections, print their tables, and on request put them in the docs."""

import resource
import sys
import warnings
from pathlib import Path

import click
import uvloop

from bench import BenchError, report
from bench.soak import held, limits, mixed, pauses, streams
from bench.soak.rig import rigged

PAGE = Path(__file__).parents[2] / "docs/reliability.md"
SECTIONS = {"streams": streams, "mixed": mixed, "held": held, "limits": limits, "pauses": pauses}


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option(
    "--scale", type=click.FloatRange(0.001, 1), default=1.0, help="The share of the full size to run."
)
@click.option("--case", default="", metavar="TEXT", help="In limits and pauses, only cases named with this.")
@click.option("--write-docs", is_flag=True, help="Rewrite these sections' tables in docs/reliability.md.")
def main(sections: tuple[str, ...], scale: float, case: str, write_docs: bool) -> None:
    """Run the gateway under load and faults: the sections named, or all. Exits 1 if a target is missed."""
    if write_docs and (scale != 1 or case):
        raise click.UsageError("--write-docs needs every case, at full size.")
    warnings.simplefilter("ignore", ResourceWarning)  # aiohttp's advice against large bodies given as bytes
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    targets = []
    try:
        for name in sections or SECTIONS:
            result = uvloop.run(_measure(name, scale, case))
            tables = f"{result.table()}\n\n{report.verdicts([result]).table()}"
            click.echo(f"\n{result.title}\n\n{tables}")
            if write_docs:
                PAGE.write_text(report.rewritten(PAGE.read_text("utf-8"), {name: tables}), "utf-8")
            targets += result.targets
    except BenchError as error:
        raise click.ClickException(str(error)) from error
    sys.exit(any(target.value > target.limit for target in targets))


async def _measure(name: str, scale: float, case: str) -> report.Result:
    async with rigged(scale, case) as rig:
        return await SECTIONS[name].run(rig)


if __name__ == "__main__":
    main()
