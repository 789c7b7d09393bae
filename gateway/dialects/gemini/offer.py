"""The offer in a generateContent request."""

from collections.abc import Iterator
from typing import Any

from gateway.dialects.base import Target
from gateway.dialects.gemini.proto import field, repeated
from gateway.dialects.gemini.schemas import as_json_schema
from gateway.dialects.lenient import text
from gateway.wire.documents import Json
from gateway.wire.offer import Framing, Offer, Tool

_MODE_NONE = ("NONE", "none", 3)


def read_offer(request: Json, target: Target) -> Offer:
    tools = tuple(_tools(request))
    # The actions of computer use are function calls that only the provider declares.
    uses_computer = any(field(entry, "computerUse") is not None for entry in repeated(request, "tools"))
    return Offer(
        tools=tools,
        allowed=_allowed(field(field(request, "toolConfig"), "functionCallingConfig")),
        output=_output(field(request, "generationConfig")),
        complete=not uses_computer and (bool(tools) or not field(request, "cachedContent")),
        model=target.model,
        framing=_framing(target),
    )


def with_note(request: Json, note: str) -> Json:
    return {
        **request,
        "contents": [*repeated(request, "contents"), {"role": "user", "parts": [{"text": note}]}],
    }


def _tools(request: Json) -> Iterator[Tool]:
    for entry in repeated(request, "tools"):
        for declaration in repeated(entry, "functionDeclarations"):
            if name := text(declaration, "name"):
                yield Tool(name, _schema(declaration, "parametersJsonSchema", "parameters"))


def _schema(holder: Any, as_json: str, as_gemini: str) -> Any:
    schema = field(holder, as_json)
    return as_json_schema(field(holder, as_gemini)) if schema is None else schema


def _allowed(config: Any) -> frozenset[str] | None:
    if field(config, "mode") in _MODE_NONE:
        return frozenset()
    names = field(config, "allowedFunctionNames")
    if not names:
        return None
    return frozenset(map(str, names if type(names) is list else [names]))


def _output(config: Any) -> Any:
    mime_type, schema = (
        field(config, "responseMimeType"),
        _schema(config, "responseJsonSchema", "responseSchema"),
    )
    for response_format in repeated(config, "responseFormat"):
        if as_text := field(response_format, "text"):
            mime_type, schema = field(as_text, "mimeType"), field(as_text, "schema")
    if mime_type not in ("application/json", "APPLICATION_JSON"):
        return None
    return True if schema is None else schema


def _framing(target: Target) -> Framing:
    if (target.query.get("alt") or target.query.get("$alt", "")).startswith("sse"):
        return Framing.SSE
    return Framing.ARRAY if ":streamgeneratecontent" in target.path.lower() else Framing.BODY
