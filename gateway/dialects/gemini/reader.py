"""generateContent frames as events."""

import json
from itertools import count
from typing import Any

from gateway.dialects.base import Reader, provider_error, sse
from gateway.dialects.gemini.partial_args import ArgumentWriter, Digits
from gateway.dialects.gemini.proto import field, snake_case
from gateway.wire.documents import Json, Path, as_object, as_objects, as_payload, as_text
from gateway.wire.events import (
    Arguments,
    ArgumentsCopy,
    Call,
    Event,
    Finish,
    Finished,
    Hold,
    Progress,
    Text,
)
from gateway.wire.faults import Fault, ambiguous, malformed
from gateway.wire.offer import Offer
from gateway.wire.texts import concatenated

# Gemini and Vertex number the later reasons differently, so those stay unknown, which also refuses.
_NUMBERED_FINISHES = {0: "", 1: "STOP", 2: "MAX_TOKENS", 3: "SAFETY", 4: "RECITATION"}
_FILTERS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR")
_FINISHES = {
    "STOP": Finish.CLEAN,
    "MAX_TOKENS": Finish.LIMIT,
    **{prefix + word: Finish.FILTERED for word in _FILTERS for prefix in ("", "IMAGE_")},
}
_SHOWN_PARTS = frozenset(
    spelling
    for name in (
        "inlineData",
        "fileData",
        "executableCode",
        "codeExecutionResult",
        "toolCall",
        "toolResponse",
        "functionResponse",
        "audioTranscription",
    )
    for spelling in (name, snake_case(name))
)
_CONTENTLESS = frozenset(["text", "thought", "thoughtSignature", "thought_signature"])
_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    500: "INTERNAL",
}


def error_body(status: int, code: str, message: str) -> Json:
    name = _STATUSES.get(status) or _STATUSES[400] if status <= 500 else "UNAVAILABLE"
    return {"error": {"code": status, "message": message, "status": name}}


class GeminiReader(Reader):
    inert = frozenset(["candidatesTokenCount", "totalTokenCount", "tokenCount"])
    usage_fields = ("promptTokenCount", "candidatesTokenCount")

    def __init__(self, offer: Offer) -> None:
        super().__init__(offer)
        self._keys = count()
        self._spellings: set[str] = set()
        self._continuing: dict[int, tuple[int, ArgumentWriter]] = {}

    def read_document(self, document: Json) -> list[Event]:
        events: list[Event] = []
        if usage := document.get("usageMetadata"):
            self.usage = as_object(usage)
        candidates = document.get("candidates")
        for position, candidate in enumerate(as_objects(candidates)):
            self._read_candidate(candidate, position, events)
        if error := document.get("error"):
            events.append(provider_error(error))
        elif not candidates:
            if reason := field(field(document, "promptFeedback"), "blockReason"):
                events.append(Finished(0, Finish.FILTERED, str(reason)))
            elif candidates is None and not (
                field(document, "usageMetadata") or field(document, "promptFeedback")
            ):
                events.append(Hold())
        return events

    def read_bare(self, document: Any) -> list[Event]:
        """Gemini reports a failure in mid-stream as JSON outside any event."""
        if type(document) is dict and list(document) == ["error"]:
            return [provider_error(document["error"])]
        return super().read_bare(document)

    def heartbeat(self, shown: bytes) -> bytes:
        return b"\n\n"  # google-genai raises on a comment

    def refusal(self, fault: Fault, shown: bytes) -> list[bytes]:
        error = error_body(400, fault.reason, fault.message)
        candidate = {"finishReason": "MALFORMED_FUNCTION_CALL", "finishMessage": fault.message, "index": 0}
        # Older @google/genai sees only the bare JSON.
        return [sse({**error, "candidates": [candidate]}), json.dumps(error, separators=(",", ":")).encode()]

    def _read_candidate(self, candidate: Json, position: int, events: list[Event]) -> None:
        choice = candidate.get("index", position)
        if type(choice) is not int:
            raise malformed("a candidate's index is not a whole number")
        for place, part in enumerate(as_objects(as_object(candidate.get("content")).get("parts"))):
            if "functionCall" in part or "function_call" in part:
                self._read_call_part(
                    part, choice, ("candidates", position, "content", "parts", place), events
                )
                if len(part) == 1:
                    continue  # its events hold it already
            if text := as_payload(part.get("text")):
                events.append(Progress(text, "text") if part.get("thought") else Text(choice, text, "text"))
            elif not _SHOWN_PARTS.isdisjoint(part):
                events.append(Progress())
            elif any(value is not None and name not in _CONTENTLESS for name, value in part.items()):
                events.append(Hold())
        reason = candidate.get("finishReason") or candidate.get("finish_reason")
        if reason and reason != "FINISH_REASON_UNSPECIFIED":
            word = _NUMBERED_FINISHES.get(reason, str(reason)) if type(reason) is int else str(reason)
            finish = _FINISHES.get(word, Finish.OTHER)
            if finish is Finish.CLEAN and choice in self._continuing:
                finish, word = Finish.LIMIT, "a call that was to continue"
            events.append(Finished(choice, finish, word))

    def _read_call_part(self, part: Json, choice: int, path: Path, events: list[Event]) -> None:
        for name in ("functionCall", "function_call"):
            if part.get(name) is not None:
                self._spellings.add(name)
                if len(self._spellings) > 1:
                    raise ambiguous("calls come under two spellings, and some clients read only one")
                self._read_call(as_object(part[name]), choice, (*path, name), events)

    def _read_call(self, call: Json, choice: int, path: Path, events: list[Event]) -> None:
        name, call_id = as_text(call.get("name")), as_text(call.get("id")) or None
        if choice in self._continuing:
            if name:
                raise ambiguous("a call begins before the one before it has ended")
            key, writer = self._continuing.pop(choice)
            if call_id:
                events.append(Call(key, name, call_id, choice))
        else:
            key, writer = next(self._keys), ArgumentWriter()
            events.append(Call(key, name, call_id, choice))
        continues = field(call, "willContinue")
        pieces = "partialArgs" if "partialArgs" in call else "partial_args"
        listed = as_objects(call.get(pieces))
        for position, piece in enumerate(listed):
            for member, value in piece.items():
                if type(value) is float:
                    piece[member] = Digits(self.source(*path, pieces, position, member))
        text = writer.write(listed)
        if continues:
            self._continuing[choice] = key, writer
            events.append(Arguments(key, text, None if "partial_args" in call else pieces, writer))
        else:
            events.append(Arguments(key, concatenated([text, writer.end()])))
        if call.get("args") not in (None, {}):
            events.append(ArgumentsCopy(key, self.source(*path, "args")))
