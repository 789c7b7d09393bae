"""Replies and requests in the form of OpenAI Chat Completions."""

from collections.abc import Iterator, Mapping

from gateway.testing.replies.script import (
    CREATED,
    INPUT_TOKENS,
    MODEL,
    Json,
    Reply,
    data_frame,
    obfuscation,
    pieces,
)

_FINISH_REASONS = {"stop": "stop", "length": "length", "filtered": "content_filter", None: None}


def frames(reply: Reply, piece: int) -> list[bytes]:
    envelope = _envelope(reply, "chat.completion.chunk")
    sent = [
        data_frame(envelope | chunk | {"obfuscation": obfuscation(position)})
        for position, chunk in enumerate(_chunks(reply, piece))
    ]
    if reply.error is not None:
        sent.append(data_frame(error(reply.error)))
    elif reply.finish:
        sent.append(b"data: [DONE]\n\n")
    return sent


def document(reply: Reply) -> Json:
    message: Json = {"role": "assistant", "content": reply.text or None, "refusal": None}
    if reply.calls:
        message["tool_calls"] = [
            _tool_call(call_id, call.name, call.arguments) for call_id, call in reply.identified_calls()
        ]
    choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": _finish_reason(reply)}
    return _envelope(reply, "chat.completion") | {"choices": [choice], "usage": _usage(reply)}


def error(message: str) -> Json:
    return {"error": {"message": message, "type": "server_error", "param": None, "code": "server_error"}}


def request(
    tools: Mapping[str, Json], stream: bool, output_schema: Json | None, prompt: str
) -> tuple[str, Json]:
    fields: Json = {"model": MODEL, "messages": [{"role": "user", "content": prompt}], "stream": stream}
    if stream:
        fields["stream_options"] = {"include_usage": True}
    if tools:
        fields["tools"] = [
            {"type": "function", "function": {"name": name, "parameters": schema}}
            for name, schema in tools.items()
        ]
    if output_schema is not None:
        named_schema = {"name": "output", "schema": output_schema}
        fields["response_format"] = {"type": "json_schema", "json_schema": named_schema}
    return "/v1/chat/completions", fields


def _chunks(reply: Reply, piece: int) -> Iterator[Json]:
    yield _chunk({"role": "assistant", "content": "" if reply.text else None, "refusal": None})
    for text in pieces(reply.text, piece):
        yield _chunk({"content": text})
    for index, (call_id, call) in enumerate(reply.identified_calls()):
        yield _chunk({"tool_calls": [{"index": index} | _tool_call(call_id, call.name, "")]})
        for text in pieces(call.arguments, piece):
            yield _chunk({"tool_calls": [{"index": index, "function": {"arguments": text}}]})
    if reply.finish and reply.error is None:
        yield _chunk({}, _finish_reason(reply))
        yield {"choices": [], "usage": _usage(reply)}


def _chunk(delta: Json, finish_reason: str | None = None) -> Json:
    choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}
    return {"choices": [choice], "usage": None}


def _envelope(reply: Reply, kind: str) -> Json:
    return {
        "id": f"chatcmpl-{reply.tag:0>29}",
        "object": kind,
        "created": CREATED,
        "model": MODEL,
        "service_tier": "default",
        "system_fingerprint": "fp_5c41b7e02d",
    }


def _tool_call(call_id: str, name: str, arguments: str) -> Json:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _finish_reason(reply: Reply) -> str | None:
    return "tool_calls" if reply.calls and reply.finish == "stop" else _FINISH_REASONS[reply.finish]


def _usage(reply: Reply) -> Json:
    return {
        "prompt_tokens": INPUT_TOKENS,
        "completion_tokens": reply.output_tokens,
        "total_tokens": INPUT_TOKENS + reply.output_tokens,
    }
