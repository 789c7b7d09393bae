"""Writing `partialArgs`, a series of JSONPath assignments in document order, out as JSON text."""

import re

from gateway.wire.documents import escape
from gateway.wire.faults import ambiguous

Step = str | int

_STEP = re.compile(r"""\.([^.\[]+)|\[(\d{1,9})\]|\[(['"])((?:(?!\3)[^\\]|\\.)*)\3\]""")


def _steps(json_path: str) -> list[Step]:
    steps: list[Step] = []
    position = 1
    while step := _STEP.match(json_path, position):
        name, index, _, quoted = step.groups()
        steps.append(int(index) if index else name or re.sub(r"\\(.)", r"\1", quoted))
        position = step.end()
    if not json_path.startswith("$") or position != len(json_path) or not steps or type(steps[0]) is int:
        raise ambiguous("a piece of a call's arguments has a path that cannot be read")
    return steps


class ArgumentWriter:
    """A path that returns to a finished value comes out as a duplicate key, and is refused as one."""

    def __init__(self) -> None:
        self._json_path = ""
        self._steps: list[Step] = []
        self._in_string = False

    def is_in_string(self, json_path: object) -> bool:
        return self._in_string and json_path == self._json_path

    def string(self, json_path: str, text: str) -> str:
        escaped = escape(text)
        if self.is_in_string(json_path):
            return escaped
        opening = self.scalar(json_path, '"')
        self._in_string = True
        return opening + escaped

    def scalar(self, json_path: str, literal: str) -> str:
        steps, before = _steps(json_path), self._steps
        shared = 0
        while shared < min(len(steps), len(before)) - 1 and steps[shared] == before[shared]:
            shared += 1
        text = self._close(shared + 1)
        for depth in range(shared, len(steps)):
            text += _enter(steps[depth], before[depth] if before and depth == shared else None)
        self._json_path, self._steps = json_path, steps
        return text + literal

    def end(self) -> str:
        return self._close(0)

    def _close(self, depth: int) -> str:
        quote, self._in_string = '"' * self._in_string, False
        return quote + "".join("]" if type(step) is int else "}" for step in reversed(self._steps[depth:]))


def _enter(step: Step, sibling: Step | None) -> str:
    """The text that leads to `step` from its `sibling`, or from outside a new container."""
    if type(step) is str and type(sibling) is not int:
        return ("{" if sibling is None else ",") + f'"{escape(step)}":'
    if step == 0 and sibling is None:
        return "["
    if type(sibling) is int and step == sibling + 1:
        return ","
    raise ambiguous("the pieces of a call's arguments are out of order")
