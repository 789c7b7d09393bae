"""Structured output: reply text that the request asked to be JSON."""

import re
from typing import Any

from gateway.guard.document import Document, Pieces, Subject
from gateway.guard.findings import Findings
from gateway.wire.faults import Fault, Reason

_SUBJECT = Subject("the structured output", Reason.MALFORMED_OUTPUT)
_TAG = re.compile(r"\[[A-Z]")  # such as [THINK]
_SCALAR_OPENINGS = {"number": "-0123456789", "integer": "-0123456789", "boolean": "tf", "null": "n"}


class Output(Pieces):
    """Its faults wait in `faults`, since a call or the model's own refusal would make them moot."""

    def __init__(self, schema: Any, max_depth: int) -> None:
        super().__init__()
        self._faults: list[Fault] = []
        self._schema = schema
        self._max_depth = max_depth
        self._finished = False
        self._head = ""
        """The first two characters that are not whitespace."""

    @property
    def faults(self) -> list[Fault]:
        return [] if self._head == "[" and not self._finished else self._faults  # it may yet be a tag

    def undo(self) -> None:
        self._faults.clear()
        super().undo()

    def rejudge(self) -> None:
        self._head = ""
        for piece in self._pieces:
            self._extend_head(piece)
        super().rejudge()

    def finish(self, findings: Findings) -> None:
        self._finished = True
        if not self._opening or self._judge is None:
            findings.notice("the reply does not open as JSON: it was not checked as structured output")
        else:
            self._judge.finish()

    @property
    def is_blank(self) -> bool:
        return not self._opening

    def _push(self, text: str) -> None:
        self._extend_head(text)
        super()._push(text)

    def _extend_head(self, text: str) -> None:
        if len(self._head) < 2:
            self._head = (self._head + "".join(text.split(maxsplit=2)))[:2]
            if _TAG.match(self._head):
                self._judge, self._faults = None, []

    def _open(self, opening: str) -> Document | None:
        # Prose can open like a number or a literal, so those count only where the schema asks for one.
        declared = self._schema.get("type") if type(self._schema) is dict else None
        if opening not in '{["' and opening not in _SCALAR_OPENINGS.get(str(declared), ""):
            return None
        if _TAG.match(self._head):
            return None
        return Document(_SUBJECT, self._schema if opening else None, [], self._max_depth, self._faults.append)
