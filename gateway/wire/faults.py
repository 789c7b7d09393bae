"""Why a response is refused."""

from dataclasses import dataclass
from enum import StrEnum

# Names, pointers and provider messages are chosen by others; this keeps them to one readable line.
MAX_QUOTED_CHARACTERS = 300


class Reason(StrEnum):
    TRUNCATED = "truncated"
    STREAM_INCOMPLETE = "stream_incomplete"
    UPSTREAM_FAILED = "upstream_failed"
    PROVIDER_ERROR = "provider_error"
    CONTENT_FILTERED = "content_filtered"
    MALFORMED_STREAM = "malformed_stream"
    MALFORMED_ARGUMENTS = "malformed_arguments"
    MALFORMED_OUTPUT = "malformed_output"
    AMBIGUOUS_CALL = "ambiguous_call"
    MISSING_CALL_ID = "missing_call_id"
    DUPLICATE_CALL_ID = "duplicate_call_id"
    TOOL_NOT_OFFERED = "tool_not_offered"
    SCHEMA_INVALID = "schema_invalid"
    SCHEMA_UNUSABLE = "schema_unusable"
    RUNAWAY = "runaway"
    LIMIT_EXCEEDED = "limit_exceeded"
    RULE_VIOLATED = "rule_violated"
    VALIDATOR_ERROR = "validator_error"
    RECORDING_ERROR = "recording_error"
    UNSUPPORTED_ENDPOINT = "unsupported_endpoint"
    INTERNAL_ERROR = "internal_error"

    @property
    def status(self) -> int:
        """The HTTP status of a refusal. SDKs retry a 502 by themselves, and not a 400."""
        if self in (Reason.STREAM_INCOMPLETE, Reason.PROVIDER_ERROR, Reason.UPSTREAM_FAILED):
            return 502
        return 500 if self is Reason.INTERNAL_ERROR else 400


@dataclass(frozen=True, slots=True)
class Fault:
    """One thing wrong with a response. No field but `quote` ever holds an argument's value."""

    reason: Reason
    sentence: str
    tool: str | None = None
    call: int | None = None
    """The call's position in the batch."""
    pointer: str | None = None
    keyword: str | None = None
    offset: int | None = None
    """The byte of the arguments, or of the structured output, at which the fault was certain."""
    rule: str | None = None
    quote: str | None = None
    """A provider's or validator's own words. They can repeat arguments or keys: for the client only."""

    @property
    def summary(self) -> str:
        """The message without the quote, safe to log."""
        return f"callgate: {self.reason}: {self.sentence}"

    @property
    def message(self) -> str:
        """What the client is told."""
        return f"{self.summary}: {printable(self.quote)}" if self.quote else self.summary


class FaultError(Exception):
    """Raised where a fault makes it impossible to read on."""

    def __init__(self, reason: Reason, sentence: str) -> None:
        super().__init__(sentence)
        self.fault = Fault(reason, sentence)


def malformed(sentence: str) -> FaultError:
    return FaultError(Reason.MALFORMED_STREAM, sentence)


def ambiguous(sentence: str) -> FaultError:
    return FaultError(Reason.AMBIGUOUS_CALL, sentence)


def printable(text: str) -> str:
    """Foreign text as one short line, with control characters and lone surrogates escaped."""
    if len(text) > MAX_QUOTED_CHARACTERS:
        text = text[:MAX_QUOTED_CHARACTERS] + "..."
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
