"""One call of the batch, and the checks that need no other."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

from gateway.guard.document import JSON_WHITESPACE, Document, Pieces, Subject, unreadable
from gateway.guard.findings import Findings
from gateway.guard.policy import Policy, Rule
from gateway.guard.values import same_value
from gateway.jsonstream import ParseError, Stream
from gateway.wire.events import Call
from gateway.wire.faults import Fault, Reason, ambiguous, printable
from gateway.wire.offer import Kind, Offer
from gateway.wire.texts import AnyText, pieces_of


@dataclass(slots=True)
class CheckedCall:
    """A call as validators see it."""

    id: str | None
    name: str
    namespace: str | None
    arguments: dict[str, Any] | None
    """Free text comes as `{"input": text}`. None only where `warn` let unreadable arguments through."""
    text: str


class PendingCall(Pieces):
    def __init__(self, head: Call, position: int, policy: Policy, findings: Findings) -> None:
        super().__init__()
        self.head = head
        self.position = position
        self.admitted = False
        self.shares_index = head.follows is not None
        self._policy = policy
        self._findings = findings
        self._schema: Any = None
        self._rules: list[Rule] = []
        self._sealed = False

    @property
    def label(self) -> str:
        return f"'{printable(self.head.name)}'"

    @property
    def has_whole_arguments(self) -> bool:
        if self.head.kind is Kind.CUSTOM:
            return bool(self._pieces)
        return bool(self._opening) and self._parsed(self._pieces) is not None

    def fault(self, reason: Reason, sentence: str, rule: str | None = None) -> Fault:
        return Fault(reason, sentence, printable(self.head.name), self.position, rule=rule)

    def admit(self, offer: Offer) -> None:
        """Check the name, and begin to judge the arguments."""
        head, report = self.head, self._findings.report
        tool = offer.find(head.kind, head.namespace, head.name)
        if tool is None and not offer.complete:
            self._findings.notice(
                f"the request does not show tool {self.label}: its name and schema were not checked"
            )
        elif tool is None:
            report(self.fault(Reason.TOOL_NOT_OFFERED, f"the request offers no tool named {self.label}"))
        if not offer.permits(tool.namespace if tool else head.namespace, head.name):
            report(self.fault(Reason.TOOL_NOT_OFFERED, f"the request's tool choice excludes {self.label}"))
        for rule in self._policy.rules:
            if not rule.covers(tool.namespace if tool else head.namespace, head.name):
                continue
            if rule.deny:
                report(
                    self.fault(
                        Reason.RULE_VIOLATED, f"rule '{rule.name}' denies tool {self.label}", rule.name
                    )
                )
            else:
                self._rules.append(rule)
        self._schema = tool.schema if tool else None
        self.admitted = True
        self.rejudge()

    def add(self, text: AnyText) -> None:
        if self._sealed:
            raise ambiguous(f"the arguments of {self.label} go on after they were given whole")
        super().add(text)

    def add_copy(self, text: AnyText) -> bool:
        """Take the whole arguments, and say whether they were news."""
        is_first = bool(text) and not self._pieces and not self._sealed
        if is_first:
            super().add(text)
        elif not (self._pieces.equals(pieces_of(text)) or self._means_the_same(text)):
            raise ambiguous(f"two copies of the arguments of {self.label} differ")
        self._sealed = True
        return is_first

    def finish(self) -> None:
        if self.shares_index and not self._opening:
            raise ambiguous(f"{self.label} shares its index with another call and has no arguments")
        if self.head.kind is Kind.CUSTOM:
            if self._rules:
                self._judge_whole(json.dumps({"input": self.text}))
        elif not self._pieces or (self._opening == "n" and self.text.strip(JSON_WHITESPACE) == "null"):
            self._judge_whole("{}")
        elif self._judge is not None:
            self._judge.finish()

    def checked(self) -> CheckedCall:
        """A fresh copy, which shares nothing with the guard."""
        head, text = self.head, self.text
        arguments = {"input": text} if head.kind is Kind.CUSTOM else self._parsed([text])
        return CheckedCall(head.id, head.name, head.namespace, arguments, text)

    def _open(self, opening: str) -> Document | None:
        if not self.admitted or self.head.kind is Kind.CUSTOM:
            return None
        if opening == "{":
            return self._document(self._schema, self._rules)
        if opening in ("", "n"):
            # It may yet be an object, or `null` for an empty one. Till then only syntax can break a rule.
            return self._document(None, [Rule(rule.name, rule.tool) for rule in self._rules])
        subject = self._subject()
        offset = len(self.text) - len(self.text.lstrip(JSON_WHITESPACE))
        self._findings.report(
            subject.fault(Reason.MALFORMED_ARGUMENTS, "are not a JSON object", offset=offset)
        )
        for rule in self._rules:
            self._findings.report(unreadable(subject, rule))
        return None

    def _judge_whole(self, text: str) -> None:
        document = self._document(self._schema, self._rules)
        document.push(text)
        document.finish()

    def _document(self, schema: Any, rules: list[Rule]) -> Document:
        return Document(self._subject(), schema, rules, self._policy.max_depth, self._findings.report)

    def _subject(self) -> Subject:
        name = printable(self.head.name)
        return Subject(f"the arguments of '{name}'", Reason.MALFORMED_ARGUMENTS, name, self.position)

    def _means_the_same(self, copy: AnyText) -> bool:
        if self.head.kind is Kind.CUSTOM:
            return False
        value = self._parsed(self._pieces)
        return value is not None and same_value(value, self._parsed(pieces_of(copy)))

    def _parsed(self, text: Iterable[str]) -> dict[str, Any] | None:
        stream = Stream(max_depth=self._policy.max_depth, events=False)
        try:
            pieces = filter(None, text)
            for piece in chain([next(pieces, "null")], pieces):
                stream.push(piece)
            stream.finish()
        except ParseError:
            return None
        value = stream.value("")
        return {} if value is None else value if type(value) is dict else None
