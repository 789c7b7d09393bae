"""The whole-batch policy: events in, findings out. It is the same for every dialect."""

from dataclasses import replace

from gateway.guard.calls import PendingCall
from gateway.guard.findings import Findings
from gateway.guard.output import Output
from gateway.guard.policy import Policy
from gateway.wire.events import (
    Arguments,
    ArgumentsCopy,
    Call,
    Declined,
    Echo,
    Event,
    Finish,
    Finished,
    Notice,
    Piece,
    ProviderError,
    Text,
)
from gateway.wire.faults import Fault, FaultError, Reason, ambiguous, printable
from gateway.wire.offer import Offer

# Each choice, and each document of structured output, has state of its own. Providers allow 128 choices.
MAX_REPLIES = 1024

_UNCLEAN = {
    Finish.LIMIT: (Reason.TRUNCATED, "the response was cut short"),
    Finish.FILTERED: (Reason.CONTENT_FILTERED, "the response was stopped by a filter"),
    Finish.PENDING: (Reason.STREAM_INCOMPLETE, "the response is not finished"),
    Finish.OTHER: (Reason.PROVIDER_ERROR, "the response did not finish cleanly"),
}


class Batch:
    def __init__(self, offer: Offer, policy: Policy, findings: Findings) -> None:
        self.offer = offer
        self.plain = False
        self.calls: dict[int, PendingCall] = {}
        self.text_size = 0
        """The characters of JSON that are being judged."""
        self._policy = policy
        self._findings = findings
        self._finishes: dict[int, Finished | None] = {}
        self._error: ProviderError | None = None
        self._outputs: dict[tuple[int, int], Output] = {}
        self._declined: set[int] = set()
        self._grew = False
        """Whether the present frame has added to the calls."""
        self._growing_frames = 0
        self._has_unclean_finish = False
        self._has_doubtful_frame = False

    def apply(self, event: Event) -> None:
        if self._has_unclean_finish and self.calls and isinstance(event, Piece):
            self._report_ending()  # the generation goes on, in another choice, and cannot be of use
        if type(event) is Arguments:
            if event.text:
                call = self.calls[event.key]
                self._await_finish(call.head.choice)
                self._grew = True
                self.text_size += len(event.text)
                call.add(event.text)
        elif type(event) is Text:
            if event.choice not in self._finishes:
                self._await_finish(event.choice)
            if self.offer.output is not None:
                self._text(event)
        elif type(event) is Call:
            self._call(event)
        elif type(event) is ArgumentsCopy:
            if self.calls[event.key].add_copy(event.text):
                self._grew = True
                self.text_size += len(event.text)
        elif type(event) is Finished:
            self._await_finish(event.choice)
            if event.finish is not Finish.CLEAN or self._finishes[event.choice] is None:
                self._finishes[event.choice] = event
                self._has_unclean_finish |= event.finish is not Finish.CLEAN
        elif type(event) is ProviderError:
            self._error = self._error or event
        elif type(event) is Declined:
            self._declined.add(event.choice)
        elif type(event) is Echo:
            self.offer = event.offer
            self._admit_waiting()
        elif type(event) is Notice:
            self._findings.notice(event.sentence)

    def needs(self, piece: Piece | None) -> bool:
        """Whether the text of further pieces like this one can bear on the verdict."""
        return type(piece) is Arguments or (type(piece) is Text and self.offer.output is not None)

    def undo(self, piece: Piece) -> None:
        """Take back the piece that was applied last, and the fault that it brought."""
        self._findings.fault = None
        self.text_size -= len(piece.text)
        if type(piece) is Arguments:
            self.calls[piece.key].undo()
        elif type(piece) is Text:
            self._outputs[piece.choice, piece.part].undo()

    def end_frame(self, doubtful: bool) -> None:
        """Follows the events of each held frame. A doubtful frame is one that some clients drop."""
        findings = self._findings
        if self._grew:
            self._growing_frames += 1
            self._has_doubtful_frame |= doubtful
            self._grew = False
        # How a response ended explains a fault in its calls, so where both are known that comes first.
        if self.calls and (self._error or findings.fault):
            own, findings.fault = findings.fault, None
            self._report_ending()
            findings.fault = findings.fault or own

    def break_off(self) -> None:
        """The connection broke. If the provider had said why, that comes first."""
        if self._error is not None:
            self._report_ending()

    def finish(self) -> None:
        report = self._findings.report
        if self._error is None and not self.plain and not (self._finishes and all(self._finishes.values())):
            report(Fault(Reason.STREAM_INCOMPLETE, "the stream ended before the response did"))
        if self.calls:
            self._report_ending()
            # Dropping all of a batch is harmless. Dropping a part of it is not.
            if self._has_doubtful_frame and self._growing_frames > 1:
                sentence = "a part of the batch is in a frame that some clients read and others drop"
                report(Fault(Reason.MALFORMED_STREAM, sentence))
            self._finish_calls()
        elif self._error is None and self.offer.output is not None:
            self._finish_outputs()

    def _await_finish(self, choice: int) -> None:
        """A clean finish does not cover what comes after it. An unclean one stands."""
        finished = self._finishes.get(choice)
        if finished is None or finished.finish is Finish.CLEAN:
            self._finishes[choice] = None
            _check_replies(len(self._finishes))

    def _report_ending(self) -> None:
        if self._error is not None:
            sentence = "the provider reported an error"
            self._findings.report(Fault(Reason.PROVIDER_ERROR, sentence, quote=self._error.message))
        for finished in self._finishes.values():
            if finished is not None and finished.finish is not Finish.CLEAN:
                self._findings.report(_unclean(finished))

    def _call(self, head: Call) -> None:
        call = self.calls.get(head.key)
        if call is None:
            call = self._open(head)
            known_id = None
        else:
            known_id = call.head.id
            call.head = _merged(call, head, self.offer)
        if (
            call.head.id
            and not known_id
            and any(other.head.id == call.head.id for other in self.calls.values() if other is not call)
        ):
            sentence = f"the call to {call.label} has the same ID as an earlier one"
            self._findings.report(call.fault(Reason.DUPLICATE_CALL_ID, sentence))
        if not call.admitted and call.head.name and not self.offer.awaits_echo:
            call.admit(self.offer)

    def _open(self, head: Call) -> PendingCall:
        if len(self.calls) == self._policy.max_calls:
            raise FaultError(
                Reason.LIMIT_EXCEEDED, f"the response has over {len(self.calls)} calls (max_calls)"
            )
        if head.follows is not None and not self.calls[head.follows].has_whole_arguments:
            raise ambiguous("a call takes the place of one whose arguments are not whole")
        self._await_finish(head.choice)
        self._grew = True
        call = self.calls[head.key] = PendingCall(head, len(self.calls), self._policy, self._findings)
        return call

    def _admit_waiting(self) -> None:
        for call in self.calls.values():
            if not call.admitted and call.head.name:
                call.admit(self.offer)

    def _finish_calls(self) -> None:
        self._admit_waiting()
        for call in self.calls.values():
            if not call.head.name:
                raise ambiguous("a call has no name")
            if call.head.id == "":
                self._findings.report(
                    call.fault(Reason.MISSING_CALL_ID, f"the call to {call.label} has no ID")
                )
            call.finish()

    def _text(self, event: Text) -> None:
        if self.calls or event.choice in self._declined:
            return
        output = self._outputs.get((event.choice, event.part))
        if output is None:
            output = self._outputs[event.choice, event.part] = Output(
                self.offer.output, self._policy.max_depth
            )
            _check_replies(len(self._outputs))
        self.text_size += len(event.text)
        if self.text_size > self._policy.max_held_bytes:
            raise FaultError(
                Reason.LIMIT_EXCEEDED, "the structured output is too long to judge (max_held_bytes)"
            )
        output.add(event.text)
        if output.faults and not self.plain and not self.offer.invites_calls:
            for fault in output.faults:
                self._findings.report(fault)

    def _finish_outputs(self) -> None:
        for choice, finished in (self._finishes or {0: None}).items():
            if choice in self._declined or (finished and finished.finish is Finish.PENDING):
                continue
            outputs = [output for (owner, _), output in self._outputs.items() if owner == choice]
            for output in outputs:
                output.finish(self._findings)
            faults = [fault for output in outputs for fault in output.faults]
            is_blank = all(output.is_blank for output in outputs)
            if finished and finished.finish is Finish.LIMIT and (faults or is_blank):
                faults.insert(0, _unclean(finished))
            elif not outputs:
                self._findings.notice("the reply has no text to check as structured output")
            for fault in faults:
                self._findings.report(fault)


def _merged(call: PendingCall, head: Call, offer: Offer) -> Call:
    """Fill in what was not known of a call. Nothing that was known may change."""
    known = call.head
    if head.name and known.name and (head.name, head.kind) != (known.name, known.kind):
        raise ambiguous(f"the call to {call.label} changes its name")
    if head.name and known.name and head.namespace != known.namespace:
        tools = [offer.find(each.kind, each.namespace, each.name) for each in (head, known)]
        if tools[0] is not tools[1]:
            raise ambiguous(f"the call to {call.label} changes its namespace")
    if head.id and known.id and head.id != known.id:
        raise ambiguous(f"the call to {call.label} changes its ID")
    return replace(known if known.name else head, id=known.id or head.id or known.id)


def _unclean(finished: Finished) -> Fault:
    reason, sentence = _UNCLEAN[finished.finish]
    return Fault(reason, f"{sentence} ({printable(finished.word)})")


def _check_replies(count: int) -> None:
    if count > MAX_REPLIES:
        raise FaultError(Reason.LIMIT_EXCEEDED, f"the response has over {MAX_REPLIES} choices or messages")
