"""Reading requests. What is ill-typed counts as absent: rejecting it is the provider's job."""

from typing import Any

from gateway.wire.documents import Json
from gateway.wire.offer import Framing
from gateway.wire.texts import LongText


def member(parent: Json, name: str) -> Json:
    value = parent.get(name)
    return value if type(value) is dict else {}


def entries(value: Any) -> list[Json]:
    return [each for each in value if type(each) is dict] if type(value) is list else []


def text(parent: Json, name: str) -> str:
    value = parent.get(name)
    return value if type(value) is str else str(value) if type(value) is LongText else ""


def framing(request: Json) -> Framing:
    return Framing.SSE if request.get("stream") else Framing.BODY


def output_schema(output_format: Json) -> Any:
    """The schema that a `response_format`, or its like, asks for."""
    if output_format.get("type") not in ("json_schema", "json_object"):
        return None
    schema = member(output_format, "json_schema").get("schema", output_format.get("schema"))
    return True if schema is None else schema


def with_user_message(request: Json, note: str) -> Json:
    """Add a note to `messages`, ahead of a reply that the caller has begun for the model."""
    messages = entries(request.get("messages"))
    end = len(messages) - (bool(messages) and messages[-1].get("role") == "assistant")
    return {**request, "messages": [*messages[:end], {"role": "user", "content": note}, *messages[end:]]}
