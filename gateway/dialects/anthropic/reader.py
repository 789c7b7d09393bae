"""Messages frames as events."""

from dataclasses import dataclass
from itertools import count

from gateway.dialects.base import Reader, check_count, provider_error, sse
from gateway.wire.documents import Json, as_object, as_objects, as_payload, as_text
from gateway.wire.events import (
    Arguments,
    ArgumentsCopy,
    Call,
    Declined,
    Event,
    Finish,
    Finished,
    Hold,
    Progress,
    Text,
)
from gateway.wire.faults import Fault, ambiguous, malformed
from gateway.wire.offer import Offer
from gateway.wire.texts import AnyText

_FINISHES = {
    **dict.fromkeys(("tool_use", "end_turn", "stop_sequence", "pause_turn"), Finish.CLEAN),
    **dict.fromkeys(("max_tokens", "model_context_window_exceeded"), Finish.LIMIT),
    "refusal": Finish.FILTERED,
}
_SHOWN_BLOCKS = frozenset(
    [
        "redacted_thinking",
        "server_tool_use",
        "mcp_tool_use",
        "mcp_tool_listing",
        "container_upload",
        "compaction",
        "fallback",
    ]
)
_EVENT_NAMES = frozenset(
    [
        b"content_block_start",
        b"content_block_delta",
        b"content_block_stop",
        b"message_start",
        b"message_delta",
    ]
)
_PROGRESS_FIELDS = {
    "thinking_delta": "thinking",
    "input_json_delta": "partial_json",
    "signature_delta": None,
    "citations_delta": None,
    "compaction_delta": None,
}
_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
}


def error_body(status: int, code: str, message: str) -> Json:
    kind = "api_error" if status >= 500 else _ERROR_TYPES.get(status, "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": message}}


@dataclass(slots=True)
class _Block:
    key: int | None = None
    """The call that it is, if it is one."""
    has_input: bool = False
    stopped: bool = False


class AnthropicReader(Reader):
    def __init__(self, offer: Offer) -> None:
        super().__init__(offer)
        self._keys = count()
        self._blocks: list[_Block] = []
        self._has_calls = False
        self._started = False
        self._named: set[bool] = set()
        self._disorder: str | None = None
        """It matters only in a response with calls."""

    def read_document(self, document: Json) -> list[Event]:
        event = self._frame.event
        kind = "message" if self.plain else document.get("type") or (event or b"").decode()
        if kind == "content_block_delta":
            events = self._delta(document)
        elif kind == "content_block_start":
            events = self._block_start(document)
        elif kind == "content_block_stop":
            events = self._block_stop(document)
        else:
            events = self._about_message(kind, document)
        if "index" in document:
            # SDKs skip a frame whose name they do not expect, and other clients read it.
            self._named.add(event in _EVENT_NAMES)
            if len(self._named) > 1:
                self._disorder = "some content frames have an event name that clients skip"
        if document.get("error") or document.get("type", kind) == "error":
            events.append(provider_error(document.get("error")))
        if self._disorder and self._has_calls:
            raise ambiguous(self._disorder)
        return events

    def heartbeat(self, shown: bytes) -> bytes:
        return sse({"type": "ping"}, "ping")

    def refusal(self, fault: Fault, shown: bytes) -> list[bytes]:
        return [sse(error_body(400, fault.reason, fault.message), "error")]

    def _about_message(self, kind: object, document: Json) -> list[Event]:
        if kind == "message":
            return self._message(document)
        if kind == "message_start":
            if self._blocks and self._started:
                self._disorder = "the stream starts a second message"
            self._started = True
            return self._message(as_object(document.get("message")), "message")
        if kind == "message_delta":
            self.usage |= as_object(document.get("usage"))
            events = _finish(as_object(document.get("delta")))
            is_clean = any(type(each) is Finished and each.finish is Finish.CLEAN for each in events)
            if is_clean and len({block.stopped for block in self._blocks if block.key is not None}) > 1:
                self._disorder = "only some of the calls have their block stopped"
            return events
        if kind == "message_stop":
            return [Hold()] if self._has_calls else [Finished(0, Finish.CLEAN), Hold()]
        return [] if kind == "ping" else [Hold()]

    def _message(self, message: Json, *path: str) -> list[Event]:
        self.usage |= as_object(message.get("usage"))
        if message.get("choices"):
            raise malformed("the response is in another API's form")  # a Vertex endpoint can serve any
        events = []
        content = message.get("content")
        for position, block in enumerate([] if isinstance(content, AnyText) else as_objects(content)):
            events += self._block(block, *path, "content", position)
            self._blocks[-1].stopped = True
        return events + _finish(message)

    def _block_start(self, document: Json) -> list[Event]:
        # SDKs go by the order of arrival and other clients by the index, so the two must agree.
        if document.get("index") != len(self._blocks):
            self._disorder = "content blocks are out of order"
        return self._block(as_object(document.get("content_block")), "content_block")

    def _block(self, content: Json, *path: str | int) -> list[Event]:
        block = _Block()
        self._blocks.append(block)
        check_count(self._blocks)
        kind = as_text(content.get("type"))
        if kind == "text":
            text = as_payload(content.get("text"))
            return [Text(0, text)] if text else []
        if kind == "thinking":
            return [Progress()] if content.get("thinking") else []
        if kind != "tool_use":
            return [Progress()] if kind in _SHOWN_BLOCKS or kind.endswith("_tool_result") else [Hold()]
        self._has_calls = True
        block.key = next(self._keys)
        namespace = as_text(content.get("toolset_name")) or None
        call = Call(block.key, as_text(content.get("name")), as_text(content.get("id")), namespace=namespace)
        if content.get("input") in (None, {}, ""):
            return [call]
        block.has_input = True
        return [call, ArgumentsCopy(block.key, self.source(*path, "input"))]

    def _delta(self, document: Json) -> list[Event]:
        delta = as_object(document.get("delta"))
        kind = as_text(delta.get("type"))
        block = self._indexed(document)
        if block.key is not None:
            if kind != "input_json_delta":
                raise ambiguous("a call's block gets a delta that is not its input")
            text = as_payload(delta.get("partial_json"))
            if text and (block.has_input or block.stopped):
                raise ambiguous("a call's input goes on after it was given whole")
            return [Arguments(block.key, text, "partial_json")]
        if kind == "text_delta":
            text = as_payload(delta.get("text"))
            return [Text(0, text, "text")] if text else []
        if kind not in _PROGRESS_FIELDS:
            return [Hold()]
        field = _PROGRESS_FIELDS[kind]
        return [Progress(as_payload(delta.get(field)), field) if field else Progress()]

    def _block_stop(self, document: Json) -> list[Event]:
        block = self._indexed(document)
        block.stopped = True
        if not document.get("incomplete"):
            return []
        # The block is withdrawn, and its index is used again. Not every client knows that.
        if self._blocks and block is self._blocks[-1]:
            self._blocks.pop()
        if block.key is not None:
            return [Finished(0, Finish.LIMIT, "incomplete block")]
        return [Declined(0)]

    def _indexed(self, document: Json) -> _Block:
        index = document.get("index")
        if type(index) is int and 0 <= index < len(self._blocks):
            return self._blocks[index]
        self._disorder = "a frame names a content block that was not started"
        return _Block()


def _finish(holder: Json) -> list[Event]:
    word = as_text(holder.get("stop_reason"))
    if not word:
        return []
    finished = Finished(0, _FINISHES.get(word, Finish.OTHER), word)
    # In neither case is the text so far the answer that was asked for.
    return [finished, Declined(0)] if word in ("refusal", "pause_turn") else [finished]
