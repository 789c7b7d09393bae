"""The arguments and structured output in a recording, each beside its schema, with the fault marked.

They are read with the dialect's reader and no guard, which would stop at the fault or at today's limits.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from gateway.recording import Recording
from gateway.recording.frames import read_frames
from gateway.server.inspector import excerpts
from gateway.wire.documents import Json
from gateway.wire.events import Arguments, ArgumentsCopy, Call, Echo, Event, Text
from gateway.wire.faults import FaultError, Reason
from gateway.wire.offer import Kind, Offer
from gateway.wire.texts import join_pieces

# The page is for reading, and a response can have a thousand choices.
_MAX_OUTPUTS = 8


def evidence(recording: Recording, decision: Json) -> Json:
    """`calls` lines up with the decision's own."""
    offer = recording.offer or Offer()
    heads: dict[int, Call] = {}
    arguments: dict[int, list[str]] = defaultdict(list)
    replies: dict[tuple[int, int], list[str]] = defaultdict(list)
    for event in _events(recording):
        if type(event) is Call and not (event.key in heads and heads[event.key].name):
            heads[event.key] = event
        elif type(event) is Arguments or (type(event) is ArgumentsCopy and not any(arguments[event.key])):
            arguments[event.key].append(str(event.text))
        elif type(event) is Text:
            replies[event.choice, event.part].append(str(event.text))
        elif type(event) is Echo:
            offer = event.offer
    calls = [
        _call(head, join_pieces(arguments[head.key]), offer, decision, position)
        for position, head in zip(range(len(decision["tools"])), heads.values(), strict=False)
    ]
    outputs = [] if heads or offer.output is None else list(replies.values())
    # A decision does not say which of several replies was at fault.
    fault = decision if len(outputs) == 1 else {}
    return {
        "calls": calls,
        "outputs": [_panes(join_pieces(pieces), offer.output, fault) for pieces in outputs[:_MAX_OUTPUTS]],
    }


def _events(recording: Recording) -> Iterator[Event]:
    """Those of the frames that can be read."""
    with suppress(FaultError):
        for _, events in read_frames(recording):
            yield from events


def _call(head: Call, text: str, offer: Offer, decision: Json, position: int) -> Json:
    tool = offer.find(head.kind, head.namespace, head.name)
    schema = tool.schema if tool else None
    if head.kind is Kind.CUSTOM:  # free text, whose faults are counted in a wrapper that is not shown
        return {"text": excerpts.around_byte(text, None), "schema": None}
    fault = decision if decision.get("call") == position else {}
    # No arguments are judged as `{}`, whose bytes are not there to mark.
    return _panes(
        text,
        schema,
        fault | {"offset": None} if text.strip() in ("", "null") and fault.get("keyword") else fault,
    )


def _panes(text: str, schema: object, fault: Json) -> Json:
    # A rule's keyword is in the rule's own schema.
    keyword = fault.get("keyword") if fault.get("reason") == Reason.SCHEMA_INVALID else None
    offset = fault["offset"] if "offset" in fault else excerpts.cut_at(text)
    is_schema = isinstance(schema, dict)
    return {
        "text": excerpts.around_byte(text, offset),
        "schema": excerpts.around_keyword(schema, fault.get("pointer", ""), keyword) if is_schema else None,
    }
