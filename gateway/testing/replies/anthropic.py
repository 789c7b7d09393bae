"""Replies and requests in the form of Anthropic Messages."""

from collections.abc import Iterator, Mapping

from gateway.testing.replies.script import INPUT_TOKENS, MODEL, Json, Reply, event_frame, pieces

_STOP_REASONS = {"stop": "end_turn", "length": "max_tokens", "filtered": "refusal", None: None}


def frames(reply: Reply, piece: int) -> list[bytes]:
    return [event_frame(event) for event in _events(reply, piece)]


def document(reply: Reply) -> Json:
    content: list[Json] = [{"type": "text", "text": reply.text}] if reply.text else []
    content += [_tool_use(call_id, call.name, call.spliced) for call_id, call in reply.identified_calls()]
    ending = {"stop_reason": _stop_reason(reply), "usage": _usage(reply.output_tokens)}
    return _opened(reply) | {"content": content} | ending


def error(message: str) -> Json:
    return {"type": "error", "error": {"type": "api_error", "message": message}}


def request(
    tools: Mapping[str, Json], stream: bool, output_schema: Json | None, prompt: str
) -> tuple[str, Json]:
    messages = [{"role": "user", "content": prompt}]
    fields: Json = {"model": MODEL, "max_tokens": 4096, "messages": messages, "stream": stream}
    if tools:
        fields["tools"] = [{"name": name, "input_schema": schema} for name, schema in tools.items()]
    if output_schema is not None:
        fields["output_config"] = {"format": {"type": "json_schema", "schema": output_schema}}
    return "/v1/messages", fields


def _events(reply: Reply, piece: int) -> Iterator[Json]:
    yield {"type": "message_start", "message": _opened(reply)}
    for index, (block, deltas) in enumerate(_blocks(reply, piece)):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    if reply.error is not None:
        yield error(reply.error)
    elif reply.finish:
        ending = {"stop_reason": _stop_reason(reply), "stop_sequence": None}
        yield {"type": "message_delta", "delta": ending, "usage": _usage(reply.output_tokens)}
        yield {"type": "message_stop"}


def _blocks(reply: Reply, piece: int) -> Iterator[tuple[Json, list[Json]]]:
    if reply.text:
        deltas = [{"type": "text_delta", "text": text} for text in pieces(reply.text, piece)]
        yield {"type": "text", "text": ""}, deltas
    for call_id, call in reply.identified_calls():
        texts = ["", *pieces(call.arguments, piece)]
        deltas = [{"type": "input_json_delta", "partial_json": text} for text in texts]
        yield _tool_use(call_id, call.name, {}), deltas


def _tool_use(call_id: str, name: str, arguments: object) -> Json:
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments, "caller": {"type": "direct"}}


def _opened(reply: Reply) -> Json:
    return {
        "id": f"msg_{reply.tag:0>24}",
        "type": "message",
        "role": "assistant",
        "model": MODEL,
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": _usage(1),
    }


def _stop_reason(reply: Reply) -> str | None:
    return "tool_use" if reply.calls and reply.finish == "stop" else _STOP_REASONS[reply.finish]


def _usage(output_tokens: int) -> Json:
    return {
        "input_tokens": INPUT_TOKENS,
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": 0,
        "output_tokens": output_tokens,
    }
