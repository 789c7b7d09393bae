"""Structured output: reply text that the request asked to be JSON."""

from typing import Any

from gateway.guard.document import Document, Pieces, Subject
from gateway.guard.findings import Findings
from gateway.wire.faults import Fault, Reason

_SUBJECT = Subject("the structured output", Reason.MALFORMED_OUTPUT)
_SCALAR_OPENINGS = {"number": "-0123456789", "integer": "-0123456789", "boolean": "tf", "null": "n"}


class Output(Pieces):
    """Its faults wait in `faults`, since a call or the model's own refusal would make them moot."""

    def __init__(self, schema: Any, max_depth: int) -> None:
        super().__init__()
        self.faults: list[Fault] = []
        self._schema = schema
        self._max_depth = max_depth

    def undo(self) -> None:
        self.faults.clear()
        super().undo()

    def finish(self, findings: Findings) -> None:
        if not self._opening or self._judge is None:
            findings.notice("the reply does not open as JSON: it was not checked as structured output")
        else:
            self._judge.finish()

    @property
    def is_blank(self) -> bool:
        return not self._opening

    def _open(self, opening: str) -> Document | None:
        # Prose can open like a number or a literal, so those count only where the schema asks for one.
        declared = self._schema.get("type") if type(self._schema) is dict else None
        if opening not in '{["' and opening not in _SCALAR_OPENINGS.get(str(declared), ""):
            return None
        return Document(_SUBJECT, self._schema if opening else None, [], self._max_depth, self.faults.append)
