"""`callgate explain`: when each constraint of a schema, or of a request's tools, is judged."""

import json
from typing import Any, BinaryIO

import click

from gateway.dialects import DIALECTS, Target
from gateway.jsonstream import SchemaError, Stream
from gateway.wire.faults import printable

# Any one of these marks a request, and none of them is a keyword of JSON Schema.
_REQUEST_KEYS = ("tools", "functions", "messages", "input", "contents", "model")


@click.command()
@click.argument("file", type=click.File("rb"))
def explain(file: BinaryIO) -> None:
    """Show what can be judged early in a schema, or in a request's tools.

    FILE holds a JSON Schema, or the body of a request in any dialect; `-` is standard input.
    The exit status is 1 if a schema cannot be used.
    """
    try:
        schemas = _schemas_in(json.load(file))
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"it is not JSON: {error}", param_hint="FILE") from None
    if not schemas:
        click.echo("The request offers no tools and asks for no structured output.")
    usable = [_explain_one(title, schema) for title, schema in schemas]
    if not all(usable):
        raise SystemExit(1)


def _schemas_in(document: Any) -> list[tuple[str, Any]]:
    if not isinstance(document, dict | bool):
        raise click.BadParameter("it holds neither a schema nor a request", param_hint="FILE")
    if isinstance(document, bool) or not any(key in document for key in _REQUEST_KEYS):
        return [("schema", document)]
    readings = []
    for dialect in DIALECTS.values():
        offer = dialect.read_offer(document, Target("", {}))
        found = [(f"tool {printable(tool.name)}", tool.schema) for tool in offer.tools if tool.name]
        readings.append(found + ([] if offer.output is None else [("structured output", offer.output)]))
    # A file has no path to tell its dialect by, so take the one that makes the most of it.
    return max(readings, key=lambda found: (sum(schema is not None for _, schema in found), len(found)))


def _explain_one(title: str, schema: Any) -> bool:
    click.echo(title)
    try:
        report = Stream(schema).report
    except SchemaError as error:
        click.echo(f"  unusable: {printable(str(error))}")
        return False
    rows = [
        (entry.timing.value, printable(f"#{entry.location}/{entry.keyword}"), entry.reason)
        for entry in report
    ]
    width = max((len(where) for _, where, _ in rows), default=0)
    for timing, where, reason in rows:
        click.echo(f"  {timing:13}  {where:{width}}  {printable(reason)}")
    if not rows:
        click.echo("  no schema" if schema is None else "  no constraints")
    return True
