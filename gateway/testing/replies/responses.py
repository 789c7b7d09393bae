"""Replies and requests in the form of OpenAI Responses."""

from collections.abc import Iterator, Mapping

from gateway.testing.replies import chat
from gateway.testing.replies.script import (
    CREATED,
    INPUT_TOKENS,
    MODEL,
    Json,
    Reply,
    event_frame,
    obfuscation,
    pieces,
)

_INCOMPLETE_REASONS = {"length": "max_output_tokens", "filtered": "content_filter"}

error = chat.error


def frames(reply: Reply, piece: int) -> list[bytes]:
    return [
        event_frame({"type": kind, "sequence_number": number} | fields)
        for number, (kind, fields) in enumerate(_events(reply, piece))
    ]


def document(reply: Reply) -> Json:
    response = _opened(reply) | {"output": _items(reply)}
    if reply.finish is None:
        return response
    response |= {"status": "completed", "usage": _usage(reply)}
    if reason := _INCOMPLETE_REASONS.get(reply.finish):
        response |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    return response


def request(
    tools: Mapping[str, Json], stream: bool, output_schema: Json | None, prompt: str
) -> tuple[str, Json]:
    fields: Json = {"model": MODEL, "input": [{"role": "user", "content": prompt}], "stream": stream}
    if tools:
        fields["tools"] = [
            {"type": "function", "name": name, "parameters": schema} for name, schema in tools.items()
        ]
    if output_schema is not None:
        fields["text"] = {"format": {"type": "json_schema", "name": "output", "schema": output_schema}}
    return "/v1/responses", fields


def _events(reply: Reply, piece: int) -> Iterator[tuple[str, Json]]:
    yield "response.created", {"response": _opened(reply)}
    yield "response.in_progress", {"response": _opened(reply)}
    for index, item in enumerate(_items(reply)):
        item_events = _message_events if item["type"] == "message" else _call_events
        yield from item_events(item, index, piece)
        yield "response.output_item.done", {"output_index": index, "item": item}
    if reply.error is not None:
        failure = {"code": "server_error", "message": reply.error}
        yield "error", failure | {"param": None} | error(reply.error)
        yield "response.failed", {"response": _opened(reply) | {"status": "failed", "error": failure}}
    elif reply.finish:
        response = document(reply)
        yield f"response.{response['status']}", {"response": response}


def _message_events(item: Json, index: int, piece: int) -> Iterator[tuple[str, Json]]:
    place = {"item_id": item["id"], "output_index": index, "content_index": 0}
    (part,) = item["content"]
    yield _added(item | {"content": []}, index)
    yield "response.content_part.added", place | {"part": part | {"text": ""}}
    for delta in _deltas(part["text"], piece):
        yield "response.output_text.delta", place | {"logprobs": []} | delta
    yield "response.output_text.done", place | {"text": part["text"], "logprobs": []}
    yield "response.content_part.done", place | {"part": part}


def _call_events(item: Json, index: int, piece: int) -> Iterator[tuple[str, Json]]:
    place = {"item_id": item["id"], "output_index": index}
    yield _added(item | {"arguments": ""}, index)
    for delta in _deltas(item["arguments"], piece):
        yield "response.function_call_arguments.delta", place | delta
    yield "response.function_call_arguments.done", place | {"arguments": item["arguments"]}


def _added(item: Json, index: int) -> tuple[str, Json]:
    return "response.output_item.added", {"output_index": index, "item": item | {"status": "in_progress"}}


def _deltas(text: str, piece: int) -> Iterator[Json]:
    for position, delta in enumerate(pieces(text, piece)):
        yield {"delta": delta, "obfuscation": obfuscation(position)}


def _items(reply: Reply) -> list[Json]:
    items: list[Json] = []
    if reply.text:
        part = {"type": "output_text", "annotations": [], "logprobs": [], "text": reply.text}
        items.append(
            {
                "id": f"msg_{reply.tag:0>50}",
                "type": "message",
                "status": "completed",
                "role": "assistant",
                "content": [part],
            }
        )
    for position, (call_id, call) in enumerate(reply.identified_calls()):
        items.append(
            {
                "id": f"fc_{reply.tag}{position:042}",
                "type": "function_call",
                "status": "completed",
                "arguments": call.arguments,
                "call_id": call_id,
                "name": call.name,
            }
        )
    if items and reply.finish in _INCOMPLETE_REASONS:
        items[-1]["status"] = "incomplete"
    return items


def _opened(reply: Reply) -> Json:
    return {
        "id": f"resp_{reply.tag:0>50}",
        "object": "response",
        "created_at": CREATED,
        "status": "in_progress",
        "error": None,
        "incomplete_details": None,
        "model": MODEL,
        "output": [],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": None,
    }


def _usage(reply: Reply) -> Json:
    return {
        "input_tokens": INPUT_TOKENS,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": reply.output_tokens,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": INPUT_TOKENS + reply.output_tokens,
    }
