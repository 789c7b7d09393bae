"""The log as a person reads it: a short line for each event, and under it whatever went wrong."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

import click

from gateway.wire.faults import printable

Event = Mapping[str, Any]

_INDENT = " " * len("00:00:00 ")
_COLOURS = {"warning": "yellow", "error": "red"}
# What every exchange has unless something unusual happened, and so is not worth the room.
_USUAL = {"status": 200, "mode": "enforce", "attempt": 1}
_DECISION_FIELDS = ("status", "mode", "attempt", "upstream", "dialect", "model", "calls", "ms", "id")
_NOT_FIELDS = ("event", "level", "timestamp", "message", "traceback")


def as_text(event: Event, *, colours: bool) -> str:
    if event["event"] == "decision":
        title, fields = f"decision {_verdict(event)}", _decision_fields(event)
    else:
        title, fields = event["event"], {name: event[name] for name in event if name not in _NOT_FIELDS}
    if colours:
        title = click.style(title, fg=_COLOURS.get(event["level"]), bold=True)
    time = datetime.fromisoformat(event["timestamp"]).astimezone()
    pairs = [_escaped(f"{name}={value}") for name, value in fields.items() if value]
    heading = " ".join([f"{time:%H:%M:%S}", title, *pairs])
    return "\n".join([heading, *(_INDENT + _escaped(line) for line in _details(event))])


def _escaped(text: str) -> str:
    """A character at a time, since `printable` would also cut a long message short."""
    return text if text.isprintable() else "".join(map(printable, text))


def _verdict(decision: Event) -> str:
    if decision["verdict"] == "refused" and decision["mode"] == "observe":
        return "would be refused"
    return "retried" if decision.get("retried") else str(decision["verdict"])


def _decision_fields(decision: Event) -> dict[str, Any]:
    values = {**decision, "ms": round(decision["timings"].get("verdict", 0))}
    return {name: values[name] for name in _DECISION_FIELDS if values[name] != _USUAL.get(name)}


def _details(event: Event) -> Iterator[str]:
    if message := event.get("message"):
        yield message.removeprefix("callgate: ")
    yield from (f"warning: {warning}" for warning in event.get("warnings", ()))
    if "relax_with" in event:
        yield f"to let it through: {event['relax_with']}"
    if "recording" in event:
        yield f"recorded as {event['recording']}"
    yield from event.get("traceback", "").splitlines()
