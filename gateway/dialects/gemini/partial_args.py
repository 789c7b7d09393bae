"""Writing `partialArgs`, a series of JSONPath assignments in document order, out as JSON text."""

import json
import re
from typing import Any

from gateway.wire.documents import Json, as_objects, as_text, join_strings
from gateway.wire.faults import ambiguous, malformed

Step = str | int

_STEP = re.compile(r"""\.([^.\[]++)|\[(\d{1,9})\]|\[(['"])((?:(?!\3)[^\\]|\\.)*)\3\]|.+""", re.DOTALL)
_SCALARS = ("numberValue", "boolValue", "number_value", "bool_value")

_quoted = json.encoder.encode_basestring


class _Digits(str):
    """A number as it was written."""


_load_exact = json.JSONDecoder(parse_float=_Digits, parse_constant=_Digits).decode


class _StringRewriter:
    takes_lists = False

    def rewrite(self, payloads: list[bytes]) -> str:
        return _quoted(join_strings(payloads))[1:-1]

    def take_back(self) -> None:
        """It has no state."""


STRING_REWRITER = _StringRewriter()


class ArgumentWriter:
    """A path that returns to a finished value comes out as a duplicate key, and is refused as one."""

    takes_lists = True

    def __init__(self) -> None:
        self._json_path = ""
        self._steps: list[Step] = []
        self._in_string = False
        self._before = self._json_path, self._steps, self._in_string

    def write(self, pieces: list[Json]) -> str:
        """The text for pieces that hold no float, which parsing may have rounded."""
        return "".join(map(self._piece, pieces))

    def write_exact(self, pieces: str) -> str:
        return self.write(as_objects(_load_exact(pieces)))

    def rewrite(self, payloads: list[bytes]) -> str:
        self._before = self._json_path, self._steps, self._in_string
        return self.write_exact((b"[%s]" % b",".join(payloads)).decode())

    def take_back(self) -> None:
        self._json_path, self._steps, self._in_string = self._before

    def extends_string(self, pieces: list[Json]) -> bool:
        """Whether the pieces, not yet written, are just more of a string that is not yet ending."""
        piece = pieces[0] if len(pieces) == 1 else {}
        is_same = self._in_string and piece.get("jsonPath") == self._json_path
        return is_same and bool(piece.get("stringValue") and piece.get("willContinue"))

    def end(self) -> str:
        return self._close(0)

    def _piece(self, piece: Json) -> str:
        json_path = as_text(piece.get("jsonPath") or piece.get("json_path"))
        text = piece.get("stringValue", piece.get("string_value"))
        if text is not None:
            inside = _quoted(as_text(text))[1:-1]
            if self._in_string and json_path == self._json_path:
                return inside
            opening, self._in_string = self._lead_to(json_path), True
            return f'{opening}"{inside}'
        for name in _SCALARS:
            if (value := piece.get(name)) is not None:
                return self._lead_to(json_path) + _literal(value)
        return self._lead_to(json_path) + "null" if "nullValue" in piece or "null_value" in piece else ""

    def _lead_to(self, json_path: str) -> str:
        """The text between the last value and the one at this path."""
        steps, before = _steps(json_path), self._steps
        shared, most = 0, min(len(steps), len(before)) - 1
        while shared < most and steps[shared] == before[shared]:
            shared += 1
        text = self._close(shared + 1) + _enter(steps[shared], before[shared] if before else None)
        for step in steps[shared + 1 :]:
            text += _enter(step, None)
        self._json_path, self._steps = json_path, steps
        return text

    def _close(self, depth: int) -> str:
        text, self._in_string = '"' * self._in_string, False
        for step in reversed(self._steps[depth:]):
            text += "]" if type(step) is int else "}"
        return text


def _steps(json_path: str) -> list[Step]:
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
    if type(value) is _Digits:
        return value
    if isinstance(value, int):
        return str(value).lower()
    raise malformed("a piece of a call's arguments is not of the type that it says")
