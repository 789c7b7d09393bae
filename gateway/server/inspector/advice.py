"""What to do about each reason. docs/reasons.md has the same words, and a test keeps it so."""

import json

from gateway.guard import WARNABLE
from gateway.guard.feedback import note_for
from gateway.settings import Settings
from gateway.wire.documents import Json
from gateway.wire.faults import Fault, Reason
from gateway.wire.offer import Offer

ADVICE = {
    Reason.TRUNCATED: "Raise the request's output token limit, or ask for the work in smaller calls.",
    Reason.STREAM_INCOMPLETE: (
        "Send the request again. If it recurs, look for a timeout between the gateway and the provider; "
        "for a model that is silent for long, raise `limits.upstream_silence_seconds`."
    ),
    Reason.UPSTREAM_FAILED: (
        "Check the upstream's URL, and `HTTPS_PROXY` or `SSL_CERT_FILE` if your network needs them. "
        "After a redirect, make its target the upstream. Under `--replay`, record the request again."
    ),
    Reason.PROVIDER_ERROR: (
        "Read the provider's own words in the error that your client got, and send the request again "
        "if the fault is a passing one."
    ),
    Reason.CONTENT_FILTERED: "Reword the prompt, or review the provider's safety settings.",
    Reason.MALFORMED_STREAM: (
        "Record it with `--record DIR` and report it to the provider, or to whatever rewrites the stream "
        "on its way. A request that does not stream may avoid it."
    ),
    Reason.MALFORMED_ARGUMENTS: (
        "Turn on the provider's strict or constrained decoding for the tool, or use a model that writes "
        "better JSON."
    ),
    Reason.MALFORMED_OUTPUT: (
        "Turn on the provider's strict structured output, and ask for the JSON with nothing after it."
    ),
    Reason.AMBIGUOUS_CALL: (
        "Turn off parallel calls or streaming for this provider, and send it a recording made with "
        "`--record DIR`."
    ),
    Reason.MISSING_CALL_ID: (
        "Update the server that hosts the model. Let it through only if your client makes up IDs of its own."
    ),
    Reason.DUPLICATE_CALL_ID: (
        "Turn off parallel calls, or update the server that hosts the model: results could not be matched "
        "to their calls."
    ),
    Reason.TOOL_NOT_OFFERED: (
        "Offer the tool, or take its name out of the prompt and the history. Check that `tool_choice` "
        "does not exclude it."
    ),
    Reason.SCHEMA_INVALID: (
        "If the model is wrong, describe the field better or turn on the provider's strict mode. "
        "If the value is one that you accept, loosen the schema."
    ),
    Reason.SCHEMA_UNUSABLE: (
        "Mend the tool's schema, and inline any remote `$ref`. `callgate explain FILE` names the fault."
    ),
    Reason.RUNAWAY: (
        "Say in the prompt that the reply must be JSON, and check that the schema has room for what the "
        "model is trying to say."
    ),
    Reason.LIMIT_EXCEEDED: (
        "Ask for less in one response, or raise the setting that the message names, such as "
        "`guard.max_calls` or `guard.max_held_bytes`."
    ),
    Reason.RULE_VIOLATED: (
        "If the rule is right, state the restriction in the prompt so that the model keeps to it. "
        "Otherwise change the rule or validator that the message names."
    ),
    Reason.VALIDATOR_ERROR: (
        "Mend the validator: if it raised, the log has its traceback. If it is only slow, raise "
        "`guard.validator_timeout_seconds`."
    ),
    Reason.RECORDING_ERROR: (
        "Give the recording folder space and write permission, or mend the `on_capture` hook."
    ),
    Reason.UNSUPPORTED_ENDPOINT: (
        "Offer tools through Chat Completions, Responses, Anthropic Messages or Gemini's `generateContent`."
    ),
    Reason.INTERNAL_ERROR: "Report it as a bug in callgate, with the traceback from the log.",
}

_SUGGESTED_RETRIES = 2


def advice_for(reason: Reason, decision: Json, settings: Settings) -> Json:
    """What to do, and for a refusal the settings that would avert it, as TOML to paste."""
    upstream = settings.upstreams.get(decision["upstream"])
    policy = upstream.policy if upstream else settings.policy
    # An upstream's own table would mask a change to the shared one.
    table = "[guard]" if policy == settings.policy else f"[upstreams.{decision['upstream']}.guard]"
    lines = {}
    if decision["reason"] and not policy.retries and is_retried(reason, decision.get("offset")):
        lines["Have the gateway ask again"] = f"retries = {_SUGGESTED_RETRIES}"
    if decision["reason"] and reason in WARNABLE - policy.warn:
        lines["Let it through, with a warning"] = f"warn = {json.dumps(sorted(policy.warn | {reason}))}"
    changes = [{"purpose": purpose, "toml": f"{table}\n{line}"} for purpose, line in lines.items()]
    return {"text": ADVICE[reason], "settings": changes}


def is_retried(reason: Reason, offset: int | None) -> bool:
    """Whether `retries` would send the request again. Of `upstream_failed` it takes only some causes."""
    is_mendable = note_for(Fault(reason, "", offset=offset), Offer()) is not None
    return is_mendable or reason is Reason.STREAM_INCOMPLETE
