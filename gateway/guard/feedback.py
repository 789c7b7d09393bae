"""Which refusals are worth another attempt, and what the model is told."""

from gateway.wire.faults import Fault, Reason
from gateway.wire.offer import Offer

_ADVICE = {
    Reason.SCHEMA_INVALID: "Follow the schema exactly.",
    Reason.MALFORMED_ARGUMENTS: "Arguments must be exactly one JSON object, with no key twice.",
    Reason.MALFORMED_OUTPUT: "Reply with exactly one JSON value, with no key twice.",
    Reason.TRUNCATED: "Write the JSON out to its end.",
    Reason.RUNAWAY: "Do not pad the JSON with whitespace.",
    Reason.DUPLICATE_CALL_ID: "Give each call an ID of its own.",
    Reason.MISSING_CALL_ID: "Give each call an ID of its own.",
    Reason.AMBIGUOUS_CALL: "Make each call whole, one after another.",
}


def note_for(fault: Fault, offer: Offer) -> str | None:
    """A note for the model, or None if it cannot mend this fault."""
    if fault.reason is Reason.TRUNCATED and fault.offset is None:
        return None  # a token limit, which the same request would meet again
    advice = _ADVICE.get(fault.reason)
    if fault.reason is Reason.TOOL_NOT_OFFERED:
        names = ", ".join(offer.callable_names)
        advice = f"The tools you may call are: {names}." if names else "Do not call any tool."
    return (
        advice
        and f"Your last reply was discarded and no tool ran, because {fault.sentence}. {advice} Answer again."
    )
