"""What a request's body offers the model."""

import re
from dataclasses import dataclass

from gateway.dialects import Target
from gateway.dialects.base import stored_offer
from gateway.dialects.lenient import member
from gateway.server.errors import RejectedError
from gateway.server.routing import Route
from gateway.wire import documents
from gateway.wire.faults import Fault, Reason
from gateway.wire.offer import Offer

_MAX_OBJECTS = 4_000_000  # prompts are full of code, and the count cannot tell its braces from others
_JSON_OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?[ \t\r\n]*\{")
_GENERATES_NO_CALLS = re.compile(
    r"(?:/count_tokens|/input_tokens|:counttokens|/tokenize|/cachedcontents(?:/[^/]+)?|/responses/compact)/*$",
    re.IGNORECASE,
)


@dataclass(slots=True)
class Reading:
    offer: Offer | None = None
    """None where the response is relayed and not judged."""
    fault: Fault | None = None
    """Why the request must not be sent."""


def read_request(route: Route, method: str, target: Target, body: bytes) -> Reading:
    dialect = route.dialect
    if (dialect or _JSON_OBJECT.match(body)) and (excess := documents.crowding(body, _MAX_OBJECTS)):
        raise RejectedError(413, Reason.LIMIT_EXCEEDED, f"the request has {excess}")
    if dialect is None:
        return Reading(fault=_unguardable(route, body))
    if method == "GET":
        return Reading(stored_offer(target))
    try:
        return Reading(dialect.load_offer(body, target))
    except (ValueError, RecursionError) as error:
        if route.upstream.policy.mode == "observe":
            return Reading()
        raise _not_json(error) from None


def _unguardable(route: Route, body: bytes) -> Fault | None:
    opening = _JSON_OBJECT.match(body)
    if not opening or _GENERATES_NO_CALLS.search(route.path):
        return None
    try:
        request = documents.load(body[opening.end() - 1 :])
    except ValueError:
        return None  # an uploaded JSON Lines file, say
    except RecursionError as error:
        raise _not_json(error) from None
    if request.get("tools") or request.get("functions") or member(request, "toolConfig").get("tools"):
        return Fault(
            Reason.UNSUPPORTED_ENDPOINT, "the request offers tools to an endpoint that is not guarded"
        )
    return None


def _not_json(error: Exception) -> RejectedError:
    if isinstance(error, RecursionError):
        cause = "it is nested too deeply"
    else:
        cause = "it is not UTF-8" if isinstance(error, UnicodeDecodeError) else str(error)
    return RejectedError(400, "invalid_request", f"the request body is not JSON: {cause}")
