"""The demo's output, laid out for 80 columns."""

import textwrap
from itertools import zip_longest

import click

from gateway.demo.client import Received
from gateway.demo.scenes import Scene
from gateway.demo.stage import Comparison
from gateway.jsonstream import complete_json
from gateway.server.routing import base_url
from gateway.settings import Settings, Upstream
from gateway.settings.providers import PROVIDERS

_INDENT = "   "
_COLUMN = 36
_WIDTH = 79
_ARGUMENT_ENDS = 31
_SDK_VARIABLES = {
    "openai": "OPENAI_BASE_URL",
    "anthropic": "ANTHROPIC_BASE_URL",
    "gemini": "GOOGLE_GEMINI_BASE_URL",
}

Line = tuple[str, str | None]
"""Text and its colour."""

OPENING = """\
A scripted model gives each reply twice over HTTP: once straight to a client,
and once through callgate. Nothing leaves this machine.
"""


def comparison(number: int, scene: Scene, result: Comparison) -> str:
    rows = zip_longest(_column(result.direct), _column(result.guarded), fillvalue=("", None))
    lines = [
        scene.story,
        "",
        click.style(f"{'WITHOUT CALLGATE':{_COLUMN}} | WITH CALLGATE", dim=True),
        *(_row(left, right) for left, right in rows),
        "",
        *(click.style(line, bold=True) for line in textwrap.wrap(_outcome(result), _WIDTH - len(_INDENT))),
    ]
    return f"{click.style(f'{number}. {scene.title}', bold=True)}\n{_indented(lines)}\n"


def next_steps(program: str, *, is_serving: bool) -> str:
    defaults = Settings({})
    origin = f"http://{defaults.host}:{defaults.port}"
    exports = [
        f"  export {variable}={base_url(origin, Upstream(name, PROVIDERS[name]))}"
        for name, variable in _SDK_VARIABLES.items()
    ]
    lines = [
        "Start the gateway:",
        "",
        f"  {program} serve",
        "",
        "Then point your SDK at it. Your code and your API key stay as they are.",
        "",
        *exports,
        "",
        f"For any other server: {program} serve --upstream URL",
    ]
    if not is_serving:
        lines.append(f"To browse these verdicts: {program} demo --serve")
    return f"{click.style('Guard your own agent', bold=True)}\n{_indented(lines)}"


def invitation(origin: str) -> str:
    lines = [f"Open {origin}/_callgate/", "Press Ctrl-C to stop. The demo's recordings are then deleted."]
    return f"\n{click.style('See why in the inspector', bold=True)}\n{_indented(lines)}"


def _indented(lines: list[str]) -> str:
    return textwrap.indent("\n".join(lines), _INDENT)


def _row(left: Line, right: Line) -> str:
    cells = (
        click.style(left[0].ljust(_COLUMN), fg=left[1]),
        click.style("|", dim=True),
        right[0] and click.style(right[0], fg=right[1]),
    )
    return " ".join(cells).rstrip()


def _column(received: Received) -> list[Line]:
    lines: list[Line] = [(f"HTTP {received.status}", None)]
    if received.text:
        lines += _entry("text", received.text, None)
    for call in received.calls.values():
        is_cut = complete_json(call.arguments) != call.arguments
        lines += _entry("call", f"{call.name} (cut off)" if is_cut else call.name, "cyan")
        lines += _entry("", _shortened(call.arguments), None)
    if received.error:
        lines += _entry("error", received.error, "yellow")
    return lines


def _entry(label: str, text: str, colour: str | None) -> list[Line]:
    margin = " " * len("error ")
    wrapped = textwrap.wrap(text, _COLUMN, initial_indent=label.ljust(len(margin)), subsequent_indent=margin)
    return [(line, colour) for line in wrapped]


def _shortened(arguments: str) -> str:
    if len(arguments) <= 3 * _ARGUMENT_ENDS:
        return arguments
    return f"{arguments[: 2 * _ARGUMENT_ENDS]} ... {arguments[-_ARGUMENT_ENDS:]}"


def _outcome(result: Comparison) -> str:
    direct, guarded = result.direct, result.guarded
    whole = len(direct.body)
    if guarded.body == direct.body:
        return f"Allowed: the client got the same {whole:,} bytes both ways."
    sentence = f"Refused. Calls that reached the client: {len(guarded.calls)} of {len(direct.calls)}."
    if (saved := whole - result.generated_bytes) > whole / 2:
        sentence += (
            f" The model was stopped after {result.generated_bytes:,} of {whole:,} bytes,"
            f" which saved {saved:,} ({saved / whole:.0%})."
        )
    return sentence
