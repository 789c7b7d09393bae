"""What must hold for any input at all. A check raises if it does not."""

import json
from contextlib import suppress
from math import inf
from typing import Any, NamedTuple

from bench.fuzz.inputs import Input
from gateway.dialects import DIALECTS, Dialect, Target
from gateway.dialects.base import stored_offer
from gateway.guard import WARNABLE, Decision, Guard, Policy, Rule
from gateway.jsonstream import NumberProfile, ParseError, Problem, Stream, complete_json
from gateway.schema import CompiledSchema, SchemaError, TooCostlyError, compile_schema
from gateway.wire.faults import FaultError, Reason
from gateway.wire.frames import Frame
from gateway.wire.framing import framer_for
from gateway.wire.offer import Offer
from tests.jsonstream.driving import Outcome, run
from tests.judging import small_windows

POLICIES = [
    Policy(),
    Policy(text="buffered"),
    Policy(warn=WARNABLE),
    Policy(rules=(Rule("short", "note", schema={"properties": {"text": {"maxLength": 12}}}),)),
    Policy(max_calls=1, max_depth=2),
    Policy(warn=frozenset([Reason.SCHEMA_INVALID, Reason.MALFORMED_ARGUMENTS])),
]
EFFORTS = [inf, 0, inf, 30, inf, 400, 1000]
TARGET = Target("/v1beta/models/m:streamGenerateContent", {"alt": "sse", "stream": "true"})


class Judged(NamedTuple):
    reason: Reason | None
    warned: set[Reason]
    shown: bytes
    released: bytes
    calls: str


def framing(data: bytes) -> None:
    given = Input.parse(data)
    whole = _frames(given.body, [given.body])
    for reads in given.splits():
        _expect_same(whole, _frames(given.body, reads), "the frames depend on the split")
    dialects(data)  # the fast path cuts frames too


def dialects(data: bytes) -> None:
    given = Input.parse(data)
    dialect, policy = given.option(0, list(DIALECTS.values())), given.option(1, POLICIES)
    try:
        offer = dialect.load_offer(given.head, TARGET) if given.head else stored_offer(TARGET)
    except (ValueError, RecursionError):
        return
    general = _judge(dialect, offer, policy, [given.body], fast=False)
    if general.reason is None:
        _expect_same(given.body, general.shown + general.released, "an allowed body was changed")
    for position, reads in enumerate([[given.body], *given.splits()]):
        effort = EFFORTS[(len(data) + position) % len(EFFORTS)]
        judged = _judge(dialect, offer, policy, reads, effort=effort)
        for field, expected, found in zip(Judged._fields, general, judged, strict=True):
            _expect_same(expected, found, f"'{field}' depends on the split or on the fast path")
    with small_windows(80):
        windowed = _judge(dialect, offer, policy, [given.body])
    # A frame that is both cut and malformed can be named either way.
    if None in (general.reason, windowed.reason):
        _expect_same(general, windowed, "the verdict depends on the size of the windows")


def json_parser(data: bytes) -> None:
    given = Input.parse(data)
    try:
        document = json.loads(given.head)
    except (ValueError, RecursionError):
        document = True
    try:
        schema = compile_schema(document)
    except SchemaError:
        return
    options = {"numbers": given.option(0, list(NumberProfile)), "max_depth": given.option(1, [200, 200, 3])}
    general = run([given.body], schema, events=True, **options)
    for reads in [[given.body], *given.splits()]:
        outcome = run(reads, schema, events=False, **options)
        for field, expected, found in zip(Outcome._fields, general, outcome, strict=True):
            _expect_same(expected, found, f"'{field}' depends on the split or on the shortcuts")
    _compare_with_whole_value(given.body, schema, general)
    _ask_about_prefix(given.body[: len(given.body) // 2], schema)


CHECKS = {"framing": framing, "dialects": dialects, "json": json_parser}


def _expect_same(expected: Any, found: Any, complaint: str) -> None:
    if expected != found:
        raise AssertionError(complaint, expected, found)


def _frames(body: bytes, reads: list[bytes]) -> list[Frame | Reason]:
    framer, found = framer_for(body), []
    if framer is None:
        return []
    try:
        for read in reads:
            framer.feed(read)
            found += iter(framer.next_frame, None)
        found += filter(None, [framer.finish()])
    except FaultError as error:
        return [*found, error.fault.reason]
    _expect_same(body, b"".join(frame.raw for frame in found), "the frames do not add up to the body")
    return found


def _judge(
    dialect: Dialect,
    offer: Offer,
    policy: Policy,
    reads: list[bytes],
    *,
    fast: bool = True,
    effort: float = inf,
) -> Judged:
    guard = Guard(dialect, offer, policy, fast=fast)
    shown = b"".join(
        guard.feed(read, effort) + (guard.feed(b"") if guard.is_behind else b"") for read in reads
    )
    guard.heartbeat()
    guard.finish()
    if guard.crash:
        raise guard.crash
    decision = Decision("id", "upstream", dialect.name)
    decision.take(guard)
    json.dumps(decision.as_json(), ensure_ascii=False).encode()
    if guard.fault:
        guard.refusal(guard.fault)
        return Judged(guard.fault.reason, set(), shown, b"", "")
    warned = {fault.reason for fault in guard.findings.warned}
    return Judged(None, warned, shown, b"".join(guard.release()), repr(guard.checked_calls()))


def _compare_with_whole_value(text: bytes, schema: CompiledSchema, outcome: Outcome) -> None:
    if outcome.error and outcome.error[0] in (Problem.TOO_DEEP, Problem.TOO_LARGE, Problem.EXPONENT):
        return
    fractions: list[str] = []
    try:
        value = json.loads(
            text.decode(), object_pairs_hook=_unique, parse_constant=_reject, parse_float=fractions.append
        )
    except (ValueError, RecursionError):
        _expect_same(True, bool(outcome.error), "what is not strict JSON was accepted")
        return
    _expect_same(None, outcome.error, "strict JSON was rejected")
    if not fractions:  # as floats they would be rounded, and the stream judges them exactly
        _expect_same(repr(value), outcome.value, "the value is wrong")
        with suppress(TooCostlyError):
            _expect_same(schema.is_valid(value), not outcome.violation, "the whole value is judged otherwise")


def _ask_about_prefix(prefix: bytes, schema: CompiledSchema) -> None:
    stream = Stream(schema)
    with suppress(ParseError):
        stream.push(prefix)
    for event in stream.changes()[-4:]:
        stream.status(event.pointer)
        stream.validation(event.pointer)
    with suppress(ParseError):
        complete_json(prefix.decode(errors="ignore"))


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a duplicate key")
    return dict(pairs)


def _reject(constant: str) -> None:
    raise ValueError(constant)
