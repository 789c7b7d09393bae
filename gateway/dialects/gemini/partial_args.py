"""Writing `partialArgs`, a series of JSONPath assignments in document order, out as JSON text."""

import json
import re
from functools import cache, lru_cache
from itertools import compress
from typing import Any

from gateway.wire.documents import Json, as_payload, as_text, join_strings
from gateway.wire.faults import FaultError, Reason, ambiguous, malformed
from gateway.wire.shapes import PLAIN, STRING, Grammar
from gateway.wire.texts import AnyText, LongText, concatenated

Step = str | int

# A path is taken apart in one go.
MAX_PATH_CHARACTERS = 65_536

_STEP = re.compile(r"""\.([^.\[]++)|\[(\d{1,9})\]|\[(['"])((?:(?!\3)[^\\]|\\.)*)\3\]|.+""", re.DOTALL)
_SCALARS = ("numberValue", "boolValue", "number_value", "bool_value")

_quoted = json.encoder.encode_basestring


class Digits(str):
    """A number as it was written."""


# The numbers that `_literal` spells as they came.
_NUMBER = r"(?:[1-9][0-9]{0,17}+|0|-[1-9][0-9]{0,17}+|-0(?=[.eE]))(?:\.[0-9]++|)(?:[eE][-+]?[0-9]++|)"
# `_piece` writes these as the character itself, and offsets in the text must agree.
_NEEDLESS_ESCAPE = re.compile(rb"\\[u/]")


@cache
def _one_piece(colon: str, comma: str) -> Grammar:
    """Its groups are the piece's head, from its path up to its value, and the value without its quotes."""
    opening = f'"partialArgs"{colon}[{{"jsonPath"{colon}"'
    string = rf'stringValue"{colon}"{STRING}"(?:{comma}"willContinue"{colon}true|)'
    scalar = rf'numberValue"{colon}{_NUMBER}|boolValue"{colon}(?:true|false)'
    return Grammar(
        member=rf'{re.escape(opening)}{PLAIN}{{1,200}}+"{comma}"(?:{string}|{scalar})\}}\],',
        picking=rf'{re.escape(opening)}([^"]++[^:]++{colon}"?+)((?<="){STRING}|[^}}]++)[^\]]++..',
    )


class ArgumentWriter:
    """A path that returns to a finished value comes out as a duplicate key, and is refused as one."""

    def __init__(self) -> None:
        self._place = self._place_before_run = "", ""
        """The path of the last value, and a quote if it is a string."""

    def write(self, pieces: list[Json]) -> AnyText:
        """The text for pieces that have `Digits` in place of each float, which parsing may have rounded."""
        return concatenated(list(map(self._piece, pieces)))

    def grammar(self, frame: bytes) -> Grammar:
        # A pattern that allowed any spacing would take half as long again.
        return _one_piece(": " if b'"jsonPath": ' in frame else ":", ", " if b'], "' in frame else ",")

    def rewrite(self, payloads: list[list[bytes]]) -> str:
        """Only a new pair of paths, or a needless escape, runs any Python for its piece."""
        self._place_before_run = self._place
        heads, values = list(filter(None, payloads[0])), list(compress(payloads[1], payloads[0]))
        if not heads:
            return ""
        if _NEEDLESS_ESCAPE.search(b"".join(values)):
            values = [_respelt(each) if b"\\" in each else each for each in values]
        parts = [b""] * (2 * len(values) - 1)
        parts[::2], parts[1::2] = values, map(_known_way, heads, heads[1:])
        opening, self._place = self._lead_to(*_place(heads[0])), _place(heads[-1])
        return opening + b"".join(parts).decode()

    def take_back(self) -> None:
        self._place = self._place_before_run

    def end(self) -> str:
        json_path, quote = self._place
        return quote + _closing(_steps(json_path)) if json_path else ""

    def _piece(self, piece: Json) -> AnyText:
        json_path = as_text(piece.get("jsonPath") or piece.get("json_path"))
        text = piece.get("stringValue", piece.get("string_value"))
        if text is not None:
            return concatenated([self._lead_to(json_path, '"'), _escaped(as_payload(text))])
        for name in _SCALARS:
            if (value := piece.get(name)) is not None:
                return self._lead_to(json_path) + _literal(value)
        return self._lead_to(json_path) + "null" if "nullValue" in piece or "null_value" in piece else ""

    def _lead_to(self, json_path: str, quote: str = "") -> str:
        before, self._place = self._place, (json_path, quote)
        return _way(*before, json_path, quote)


def _escaped(text: AnyText) -> AnyText:
    if isinstance(text, str):
        return _quoted(text)[1:-1]
    return LongText(lambda: (_quoted(piece)[1:-1] for piece in text), len(text))


def _respelt(inside: bytes) -> bytes:
    return _quoted(join_strings([inside]))[1:-1].encode()


@lru_cache(maxsize=8192)  # calls to one tool go the same ways, as they do through one schema
def _known_way(last_head: bytes, head: bytes) -> bytes:
    return _way(*_place(last_head), *_place(head)).encode()


def _place(head: bytes) -> tuple[str, str]:
    return head.partition(b'"')[0].decode(), '"' * head.endswith(b'"')


def _way(last_path: str, last_quote: str, json_path: str, quote: str) -> str:
    """The text between two values. There is none between two pieces of one string."""
    if quote and (last_path, last_quote) == (json_path, quote):
        return ""
    before, steps = _steps(last_path) if last_path else [], _steps(json_path)
    shared, most = 0, min(len(steps), len(before)) - 1
    while shared < most and steps[shared] == before[shared]:
        shared += 1
    text = _closing(before[shared + 1 :]) + _enter(steps[shared], before[shared] if before else None)
    for step in steps[shared + 1 :]:
        text += _enter(step, None)
    return last_quote + text + quote


def _closing(steps: list[Step]) -> str:
    return "".join(["]" if type(step) is int else "}" for step in reversed(steps)])


@lru_cache(maxsize=2)  # a path is read on the way to it, and again on the way from it
def _steps(json_path: str) -> list[Step]:
    if len(json_path) > MAX_PATH_CHARACTERS:
        sentence = f"a piece of a call's arguments has a path of over {MAX_PATH_CHARACTERS:,} characters"
        raise FaultError(Reason.LIMIT_EXCEEDED, sentence)
    steps: list[Step] = []
    for name, index, quote, quoted in _STEP.findall(json_path, 1):
        if not (name or index or quote):
            break
        steps.append(name or (int(index) if index else re.sub(r"\\(.)", r"\1", quoted)))
    else:
        if json_path[:1] == "$" and steps and type(steps[0]) is str:
            return steps
    raise ambiguous("a piece of a call's arguments has a path that cannot be read")


def _enter(step: Step, sibling: Step | None) -> str:
    """The text that leads to `step` from its `sibling`, or from outside a new container."""
    if type(step) is str and type(sibling) is not int:
        return f"{'{' if sibling is None else ','}{_quoted(step)}:"
    if step == 0 and sibling is None:
        return "["
    if type(sibling) is int and step == sibling + 1:
        return ","
    raise ambiguous("the pieces of a call's arguments are out of order")


def _literal(value: Any) -> str:
    if type(value) is Digits:
        return value
    if isinstance(value, int):
        return str(value).lower()
    raise malformed("a piece of a call's arguments is not of the type that it says")
