"""The command line: choose what to measure, print it, and on request rewrite the docs."""

import datetime
import os
import platform
import re
import shlex
import warnings
from collections.abc import Callable, Collection
from importlib.metadata import version
from pathlib import Path
from typing import Any

import click
import psutil
import uvloop

from bench import BenchError, chart, report, workloads
from bench.proxies import LAUNCHERS
from bench.sections import SECTIONS, Run
from bench.upstream import serving

DOCS = Path(__file__).parents[1] / "docs"
WORKLOADS = [*(workloads.MAIN | workloads.WIDE), "recorded"]


def _names(option: str, known: Collection[str], default: str) -> Callable[[Any], Any]:
    """An option that takes some of `known`, with commas between."""

    def split(context: click.Context, parameter: click.Parameter, value: str) -> list[str]:
        choice = click.Choice(list(known))
        return [choice.convert(name, parameter, context) for name in value.split(",") if name]

    return click.option(
        option, default=default, callback=split, metavar="A,B", help=f"Of: {', '.join(known)}."
    )


@click.command(context_settings={"show_default": True})
@_names("--sections", SECTIONS, ",".join(SECTIONS))
@_names("--workloads", WORKLOADS, "")
@_names("--proxies", LAUNCHERS, "callgate,relay,nginx,portkey")
@click.option("--repeats", type=click.IntRange(1, 50), default=13, help="Samples of each figure.")
@click.option(
    "--seconds", type=click.FloatRange(0, 60), default=0.3, help="Length of a main, unpaced sample."
)
@click.option(
    "--traffic",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of .jsonl exchanges for the wide section.",
)
@click.option("--write-docs", is_flag=True, help="Rewrite the figures in docs/performance.md.")
def main(sections: list[str], write_docs: bool, **options: Any) -> None:
    """Time callgate beside other proxies. --proxies applies to the main and start sections."""
    if write_docs and (options["workloads"] or set(sections) != set(SECTIONS)):
        raise click.UsageError(
            "--write-docs needs every section and workload, so that the page shows one run."
        )
    # aiohttp advises against large bodies given as bytes, which are the cheapest way to send them.
    warnings.simplefilter("ignore", ResourceWarning)
    try:
        results = uvloop.run(_measure(sections, options))
        results["targets"] = _shown(report.verdicts(results.values()))
        if write_docs:
            _write_docs(results, options)
    except BenchError as error:
        raise click.ClickException(str(error)) from error


async def _measure(sections: list[str], options: dict[str, Any]) -> dict[str, report.Result]:
    async with serving() as upstream:
        return {name: _shown(await SECTIONS[name](Run(upstream, **options))) for name in sections}


def _shown(result: report.Result) -> report.Result:
    if result.rows:
        click.echo(f"\n{result.title}\n\n{result.table()}")
    return result


def _write_docs(results: dict[str, report.Result], options: dict[str, Any]) -> None:
    blocks = {name: result.table() for name, result in results.items()} | {"run": _provenance(options)}
    page = DOCS / "performance.md"
    page.write_text(report.rewritten(page.read_text("utf-8"), blocks), "utf-8")
    (DOCS / "performance.svg").write_text(chart.svg(results["main"].cpu))


def _provenance(options: dict[str, Any]) -> str:
    arguments = f"--proxies {','.join(options['proxies'])} --repeats {options['repeats']}"
    arguments += f" --seconds {options['seconds']}{' --traffic FOLDER' if options['traffic'] else ''}"
    return (
        f"Measured on {datetime.date.today()}: {os.cpu_count()} cores of {_processor()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}, "
        f"Python {platform.python_version()}, aiohttp {version('aiohttp')}, uvloop {version('uvloop')}.\n"
        f"The five-minute load average was {psutil.getloadavg()[1]:.1f}. "
        "Above the number of cores, other work was running, which inflates the delays.\n\n"
        f"    make bench BENCH={shlex.quote(arguments + ' --write-docs')}"
    )


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.+)", details.read_text()) if details.exists() else []
    return models[0] if models else platform.machine()


if __name__ == "__main__":
    main()
