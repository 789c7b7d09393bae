"""One JSON text, a call's arguments or a structured reply, judged as it arrives."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from gateway.guard.policy import Rule
from gateway.guard.transcript import Transcript
from gateway.jsonstream import ParseError, Problem, Stream, Violation
from gateway.schema import SchemaError, SchemaLimitError
from gateway.wire.faults import Fault, Reason, printable
from gateway.wire.texts import AnyText, join_pieces, pieces_of

JSON_WHITESPACE = " \t\r\n"


@dataclass(slots=True)
class Subject:
    """What a document is, for the wording and the fields of its faults."""

    phrase: str
    malformed: Reason
    tool: str | None = None
    call: int | None = None

    def fault(self, reason: Reason, predicate: str, **details: Any) -> Fault:
        return Fault(reason, f"{self.phrase} {predicate}", self.tool, self.call, **details)


class Document:
    """Judges a text against its own schema and any rules. Faults are reported in the order of their bytes."""

    def __init__(
        self,
        subject: Subject,
        schema: Any,
        rules: list[Rule],
        max_depth: int,
        report: Callable[[Fault], None],
    ) -> None:
        self._subject = subject
        self._report = report
        self._broken = False
        self._saw_runaway = False
        new_stream = partial(Stream, max_depth=max_depth, events=False, abridge=True)
        try:
            self._stream = new_stream(schema)
        except SchemaError as error:
            reason = Reason.LIMIT_EXCEEDED if isinstance(error, SchemaLimitError) else Reason.SCHEMA_UNUSABLE
            report(subject.fault(reason, f"cannot be checked against the schema: {printable(str(error))}"))
            self._stream = new_stream()
        self._judges: list[tuple[Stream, Rule | None]] = [(self._stream, None)]
        for rule in rules:
            self._judges.append((new_stream(rule.schema), rule))
        self._violated: set[Stream] = set()

    def push(self, text: str) -> None:
        if self._broken:
            return
        error = None
        suspect = False
        for stream, _ in self._judges:
            try:
                stream.push(text)
            except ParseError as raised:
                error = raised
            suspect = suspect or stream.violation is not None or stream.runaway_at is not None
        if suspect or error:
            self._examine(error)

    def finish(self) -> None:
        if self._broken:
            return
        error = None
        for stream, _ in self._judges:
            try:
                stream.finish()
            except ParseError as raised:
                error = raised
        self._examine(error)

    def _examine(self, error: ParseError | None) -> None:
        faults = []
        for stream, rule in self._judges:
            if stream.violation is not None and stream not in self._violated:
                self._violated.add(stream)
                faults.append(self._violation(stream.violation, rule))
        if self._stream.runaway_at is not None and not self._saw_runaway:
            self._saw_runaway = True
            predicate = "ran into a loop of whitespace"
            faults.append(self._subject.fault(Reason.RUNAWAY, predicate, offset=self._stream.runaway_at))
        faults.sort(key=lambda fault: fault.offset or 0)
        if error is not None:
            self._broken = True
            faults.append(self._syntax(error))
            faults += [unreadable(self._subject, rule) for _, rule in self._judges if rule is not None]
        for fault in faults:
            self._report(fault)

    def _violation(self, violation: Violation, rule: Rule | None) -> Fault:
        pointer = printable(violation.pointer)
        detail = f" ({printable(violation.detail)})" if violation.detail else ""
        what = f"rule '{rule.name}'" if rule else "the schema"
        return self._subject.fault(
            Reason.RULE_VIOLATED if rule else Reason.SCHEMA_INVALID,
            f"broke {what} at {pointer or 'the root'}: '{violation.keyword}'{detail}",
            pointer=pointer,
            keyword=violation.keyword,
            offset=violation.offset,
            rule=rule.name if rule else None,
        )

    def _syntax(self, error: ParseError) -> Fault:
        if error.kind is Problem.TRUNCATED:
            reason, predicate = Reason.TRUNCATED, f"broke off after {error.offset} bytes"
        elif error.kind in (Problem.TOO_DEEP, Problem.TOO_LARGE):
            reason, predicate = (
                Reason.LIMIT_EXCEEDED,
                f"passed a limit at byte {error.offset}: {error.reason}",
            )
        else:
            reason = self._subject.malformed
            predicate = f"stopped being strict JSON at byte {error.offset}: {error.reason}"
        return self._subject.fault(reason, predicate, offset=error.offset)


def unreadable(subject: Subject, rule: Rule) -> Fault:
    """A rule is not met by what cannot be read, even where `warn` lets that through."""
    return subject.fault(Reason.RULE_VIOLATED, f"could not be read for rule '{rule.name}'", rule=rule.name)


class Pieces:
    """Text that arrives in pieces, and is judged from its first character that is not whitespace."""

    def __init__(self) -> None:
        self._judge: Document | None = None
        self._pieces = Transcript()
        self._opening = ""

    @property
    def text(self) -> str:
        return join_pieces(self._pieces)

    def add(self, text: AnyText) -> None:
        for piece in pieces_of(text):
            self._push(piece)

    def undo(self) -> None:
        """Take back the last text, which was a `str`."""
        self._pieces.undo()
        self._opening = next(filter(None, (each.lstrip(JSON_WHITESPACE) for each in self._pieces)), "")[:1]
        self.rejudge()

    def rejudge(self) -> None:
        self._judge = self._open(self._opening) if self._pieces else None
        if self._judge is not None:
            for piece in self._pieces:
                self._judge.push(piece)

    def _push(self, text: str) -> None:
        is_first = not self._opening and not self._pieces
        self._pieces.append(text)
        if self._opening or not (opening := text.lstrip(JSON_WHITESPACE)[:1]):
            if self._judge is not None:
                self._judge.push(text)
            elif is_first:
                self.rejudge()
        else:
            self._opening = opening
            self.rejudge()

    def _open(self, opening: str) -> Document | None:
        """The judge for a text that opens with this character, which is empty while it is all whitespace."""
        raise NotImplementedError
