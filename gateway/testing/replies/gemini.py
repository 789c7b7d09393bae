"""Replies and requests in the form of Gemini's generateContent."""

from collections.abc import Iterator, Mapping

import orjson

from gateway.testing.replies.script import INPUT_TOKENS, MODEL, Call, Json, Reply, data_frame, pieces

_FINISH_REASONS = {"stop": "STOP", "length": "MAX_TOKENS", "filtered": "SAFETY"}


def frames(reply: Reply, piece: int, *, json_array: bool = False, partial_args: bool = False) -> list[bytes]:
    chunks = list(_chunks(reply, piece, partial_args))
    if not json_array:
        return [data_frame(chunk, b"\r\n") for chunk in chunks]
    elements = [orjson.dumps(chunk, option=orjson.OPT_INDENT_2) for chunk in chunks]
    sent = [b"[" + b"".join(elements[:1]), *(b"\n,\r\n" + element for element in elements[1:])]
    if reply.finish or reply.error is not None:
        sent[-1] += b"\n]"
    return sent


def document(reply: Reply) -> Json:
    parts: list[Json] = [{"text": reply.text}] if reply.text else []
    parts += [_whole_call(call_id, call) for call_id, call in reply.identified_calls()]
    return _chunk(reply, parts, last=True)


def error(message: str) -> Json:
    return {"error": {"code": 500, "message": message, "status": "INTERNAL"}}


def request(
    tools: Mapping[str, Json], stream: bool, output_schema: Json | None, prompt: str
) -> tuple[str, Json]:
    fields: Json = {"contents": [{"role": "user", "parts": [{"text": prompt}]}]}
    if tools:
        declarations = [{"name": name, "parametersJsonSchema": schema} for name, schema in tools.items()]
        fields["tools"] = [{"functionDeclarations": declarations}]
    if output_schema is not None:
        fields["generationConfig"] = {
            "responseMimeType": "application/json",
            "responseJsonSchema": output_schema,
        }
    method = "streamGenerateContent?alt=sse" if stream else "generateContent"
    return f"/v1beta/models/{MODEL}:{method}", fields


def _chunks(reply: Reply, piece: int, partial_args: bool) -> Iterator[Json]:
    for text in pieces(reply.text, piece):
        yield _chunk(reply, [{"text": text}])
    for call_id, call in reply.identified_calls():
        for part in _partial_call(call_id, call, piece) if partial_args else [_whole_call(call_id, call)]:
            yield _chunk(reply, [part])
    if reply.error is not None:
        yield error(reply.error)
    elif reply.finish:
        yield _chunk(reply, [{"text": ""}], last=True)


def _chunk(reply: Reply, parts: list[Json], *, last: bool = False) -> Json:
    candidate: Json = {"content": {"parts": parts, "role": "model"}, "index": 0}
    usage = {"promptTokenCount": INPUT_TOKENS, "totalTokenCount": INPUT_TOKENS}
    if last and reply.finish:
        candidate["finishReason"] = _FINISH_REASONS[reply.finish]
        usage["candidatesTokenCount"] = reply.output_tokens
        usage["totalTokenCount"] += reply.output_tokens
    return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": MODEL, "responseId": reply.tag}


def _whole_call(call_id: str, call: Call) -> Json:
    return {"functionCall": {"name": call.name, "args": call.spliced, "id": call_id}}


def _partial_call(call_id: str, call: Call, piece: int) -> Iterator[Json]:
    yield {"functionCall": {"name": call.name, "id": call_id, "willContinue": True}}
    for fragment in _fragments(orjson.loads(call.arguments or "{}"), "$", piece):
        yield {"functionCall": {"partialArgs": [fragment], "willContinue": True}}
    yield {"functionCall": {}}


def _fragments(value: object, path: str, piece: int) -> Iterator[Json]:
    """Each leaf with its JSONPath. The form has no way to spell an empty object or array."""
    match value:
        case dict():
            for key, member in value.items():
                step = f".{key}" if key.isidentifier() else f"[{orjson.dumps(key).decode()}]"
                yield from _fragments(member, path + step, piece)
        case list():
            for index, item in enumerate(value):
                yield from _fragments(item, f"{path}[{index}]", piece)
        case str():
            for text in pieces(value, piece):
                yield {"jsonPath": path, "stringValue": text, "willContinue": True}
            yield {"jsonPath": path, "stringValue": ""}
        case bool():
            yield {"jsonPath": path, "boolValue": value}
        case None:
            yield {"jsonPath": path, "nullValue": None}
        case _:
            yield {"jsonPath": path, "numberValue": value}
