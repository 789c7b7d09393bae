"""Chat Completions frames as events."""

from itertools import count
from typing import Any

from gateway.dialects.base import Reader, check_count, provider_error, sse
from gateway.dialects.chat.calls import ChoiceCalls, Fragment
from gateway.dialects.openai_errors import error_body
from gateway.wire.documents import Json, Path, as_object, as_objects, as_text
from gateway.wire.events import Declined, Event, Finish, Finished, Hold, Progress, Text
from gateway.wire.faults import Fault, ambiguous, malformed
from gateway.wire.offer import Kind, Offer
from gateway.wire.texts import AnyText

_LIMITS = ("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded")
# Routers can report "tool_calls" whatever the model's own reason was. Clean ones are too many to list.
_NATIVE_FAULTS = {
    **dict.fromkeys(_LIMITS, Finish.LIMIT),
    **dict.fromkeys(
        ("content_filter", "safety", "refusal", "recitation", "prohibited_content"), Finish.FILTERED
    ),
    **dict.fromkeys(("error", "malformed_function_call"), Finish.OTHER),
}
_FINISHES = {**dict.fromkeys(("stop", "tool_calls", "function_call", "eos"), Finish.CLEAN), **_NATIVE_FAULTS}
_NOT_PROGRESS = frozenset(["role", "content", "tool_calls", "function_call", "name", "index", "channel"])


class ChatReader(Reader):
    inert = frozenset(["obfuscation", "p", "text", "token_id", "completion_tokens", "total_tokens"])
    usage_fields = ("prompt_tokens", "completion_tokens")

    def __init__(self, offer: Offer) -> None:
        super().__init__(offer)
        self._keys = count()
        self._choices: set[int] = set()
        self._calls: dict[int, ChoiceCalls] = {}
        self._identity: Json = {}
        self._saw_finish = False
        self._usage_after_calls = False
        self._cut_off_by_done = False

    def read_document(self, document: Json) -> list[Event]:
        if not self._identity and document.get("id"):
            self._identity = {name: document.get(name) for name in ("id", "created", "model")}
        events: list[Event] = []
        if usage := document.get("usage"):
            self.usage = usage if type(usage) is dict else {}
            self._usage_after_calls = True
        choices = document.get("choices")
        for position, choice in enumerate(as_objects(choices)):
            self._read_choice(choice, position, events)
        if error := document.get("error"):
            events.append(provider_error(error))
        elif choices is None and (
            self._frame.event == b"error" or "error" in (document.get("object"), document.get("type"))
        ):
            events.append(provider_error(document))
        elif choices is None and not usage and document.get("object") != "chat.completion.chunk":
            is_keepalive = document.get("type") in ("ping", "keepalive") or not document
            return [] if is_keepalive else [Hold()]
        return events

    def read_done(self) -> list[Event]:
        self._cut_off_by_done = bool(self._calls)
        stands_in = not self._calls or (self._usage_after_calls and not self._saw_finish)
        finishes = [Finished(choice, Finish.CLEAN) for choice in self._choices or [0]] if stands_in else []
        return [*finishes, Hold()]

    def heartbeat(self, shown: bytes) -> bytes:
        identity = self._identity or {"id": "", "created": 0, "model": self.offer.model}
        choice = {"index": 0, "delta": {}, "finish_reason": None}
        return sse({**identity, "object": "chat.completion.chunk", "choices": [choice]})

    def refusal(self, fault: Fault, shown: bytes) -> list[bytes]:
        return [sse(error_body(400, fault.reason, fault.message))]

    def _read_choice(self, choice: Json, position: int, events: list[Event]) -> None:
        index = choice.get("index")
        if self.plain or index is None:
            index = position
        elif type(index) is not int:
            raise malformed("a choice's index is not a whole number")
        if index not in self._choices:
            self._choices.add(index)
            check_count(self._choices)
        if delta := choice.get("delta"):
            if as_object(delta).get("tool_calls") or delta.get("function_call"):
                self._read_calls(delta, index, ("choices", position, "delta"), events)
            if not self.plain:
                _read_content(delta, index, events)
        if message := choice.get("message"):
            self._read_calls(as_object(message), index, ("choices", position, "message"), events)
            if self.plain:
                _read_content(message, index, events)
            elif "delta" not in choice:
                events.append(Progress())  # its text is a running total, not a piece
        if error := choice.get("error"):
            events.append(provider_error(error))
        if choice.get("finish_reason") or choice.get("native_finish_reason"):
            self._read_finish(choice, index, events)

    def _read_finish(self, choice: Json, index: int, events: list[Event]) -> None:
        word, native = (str(choice.get(name) or "") for name in ("finish_reason", "native_finish_reason"))
        finish = _NATIVE_FAULTS.get(native.lower())
        if finish is not None:
            word = native
        if word:
            self._saw_finish = True
            finish = finish or _FINISHES.get(word.lower().partition(":")[0], Finish.OTHER)
            events.append(Finished(index, finish, word))

    def _read_calls(self, holder: Json, choice: int, path: Path, events: list[Event]) -> None:
        fragments = []
        for position, entry in enumerate(as_objects(holder.get("tool_calls"))):
            fragment = self._fragment(entry, (*path, "tool_calls", position))
            if fragment.text or fragment.name or fragment.id:
                fragments.append(fragment)
        if (legacy := holder.get("function_call")) and _is_set(as_object(legacy)):
            text = self.arguments_at(legacy.get("arguments"), *path, "function_call", "arguments")
            fragments.append(Fragment(None, None, as_text(legacy.get("name")), Kind.FUNCTION, text, None))
        if not fragments:
            if path[-1] == "message" and choice in self._calls:
                self._calls[choice].forgotten = True
            return
        if self._cut_off_by_done:
            raise ambiguous("the calls go on after [DONE], where most clients stop reading")
        if (event := self._frame.event) and event.startswith(b"thread."):
            self._frame.doubtful = True  # OpenAI's SDKs wrap such a frame, which hides it
        self._usage_after_calls = False
        if (calls := self._calls.get(choice)) is None:
            calls = self._calls[choice] = ChoiceCalls(choice, self._keys, self.offer)
        if path[-1] == "delta":
            calls.add_deltas(fragments, events)
        else:
            calls.add_message(fragments, events)

    def _fragment(self, entry: Json, path: Path) -> Fragment:
        holder, field, kind = "function", "arguments", Kind.FUNCTION
        body = as_object(entry.get("function"))
        if (custom := entry.get("custom")) and _is_set(as_object(custom)):
            if _is_set(body):
                raise ambiguous("a call is both a function call and a custom one")
            holder, field, kind, body = "custom", "input", Kind.CUSTOM, custom
        value = body.get(field)
        verbatim = type(value) is str
        text = value if type(value) is str else self.arguments_at(value, *path, holder, field)
        call_id = entry.get("id")
        call_id = str(call_id) if type(call_id) is int else as_text(call_id)
        return Fragment(
            entry.get("index"), call_id, as_text(body.get("name")), kind, text, field if verbatim else None
        )


def _is_set(body: Json) -> bool:
    """Some providers send every member of a union, the unused ones with zero values."""
    return bool(body.get("name") or body.get("arguments") or body.get("input"))


def _read_content(holder: Json, choice: int, events: list[Event]) -> None:
    content = holder.get("content")
    if content:
        events += (
            [Text(choice, content, "content")] if isinstance(content, AnyText) else _parts(content, choice)
        )
    if _NOT_PROGRESS.issuperset(holder):
        return
    if holder.get("refusal"):
        events.append(Declined(choice))
    elif not content:
        for name, value in holder.items():
            if value and name not in _NOT_PROGRESS and name != "token_id":
                events.append(
                    Progress(value, name)
                    if name in ("reasoning", "reasoning_content") and type(value) is str
                    else Progress()
                )
                return


def _parts(content: Any, choice: int) -> list[Event]:
    """Content given as a list of typed parts, of which only the text is the reply."""
    parts = content if type(content) is list else []
    texts = [part.get("text") for part in parts if type(part) is dict and part.get("type") == "text"]
    return [Text(choice, text) for text in texts if text and isinstance(text, AnyText)] or [Progress()]
