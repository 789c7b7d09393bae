"""Incremental JSON: complete a cut document, watch one take shape, and judge it while it streams.

Nothing here does I/O. `parser` reads the syntax and builds the value. It tells a `checker` about each
step, which follows a `plan` of the subschemas that can still hold. Values that lie whole in one push
take a `shortcut` through a C scanner and the schema library. `stream` is the public face of all four.
"""

from gateway.schema import SchemaError, SchemaLimitError

from .completion import closing_text, complete_json
from .report import Constraint, Timing
from .stream import Stream
from .vocabulary import Change, Event, NumberProfile, ParseError, Problem, Syntax, Validation, Violation

__all__ = [
    "Change",
    "Constraint",
    "Event",
    "NumberProfile",
    "ParseError",
    "Problem",
    "SchemaError",
    "SchemaLimitError",
    "Stream",
    "Syntax",
    "Timing",
    "Validation",
    "Violation",
    "closing_text",
    "complete_json",
]
