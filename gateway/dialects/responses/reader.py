"""Responses frames as events."""

import re

from gateway.dialects.base import Reader, provider_error, sse
from gateway.dialects.openai_errors import error_body
from gateway.dialects.responses.calls import Calls
from gateway.dialects.responses.items import CallItem, as_call, is_known
from gateway.dialects.responses.offer import with_echo
from gateway.wire.documents import Json, Path, as_object, as_objects, as_payload, as_text, load_exact
from gateway.wire.events import (
    Arguments,
    ArgumentsCopy,
    Declined,
    Echo,
    Event,
    Finish,
    Finished,
    Hold,
    Progress,
    Text,
)
from gateway.wire.faults import Fault, ambiguous
from gateway.wire.offer import Offer

_ARGUMENT_FRAMES = {
    "response.function_call_arguments.delta": "delta",
    "response.function_call_arguments.done": "arguments",
    "response.custom_tool_call_input.delta": "delta",
    "response.custom_tool_call_input.done": "input",
}
_BUILTIN_FRAMES = ("response.shell_call_command.", "response.apply_patch_call_operation_diff.")
_PROGRESS_FRAMES = re.compile(
    r"response\.(?:output_text\w*|refusal|reasoning\w*|audio|compaction|mcp_\w+|shell_call_output\w*"
    r"|(?:web_search|x_search|file_search|code_interpreter|image_generation)_call\w*)\."
)
_CONTENTLESS_FRAMES = frozenset(
    [
        "keepalive",
        "ping",
        "response.content_part.added",
        "response.content_part.done",
        "response.reasoning_summary_part.added",
    ]
)
_OPENING_FRAMES = ("response.created", "response.in_progress", "response.queued")
_TERMINAL_FRAMES = ("response.completed", "response.incomplete", "response.failed", "response.cancelled")
_FINISHES = {
    "completed": Finish.CLEAN,
    "incomplete": Finish.LIMIT,
    "queued": Finish.PENDING,
    "in_progress": Finish.PENDING,
}
_SEQUENCE_NUMBER = re.compile(rb'"sequence_number"\s*:\s*(\d{1,15})')


class ResponsesReader(Reader):
    inert = frozenset(["sequence_number", "obfuscation"])

    def __init__(self, offer: Offer) -> None:
        super().__init__(offer)
        self._calls = Calls(self)
        self._response_id = ""
        self._resumed = offer.awaits_echo
        """Until an opening frame shows that the stream is read from its start."""
        self._resumed_pieces: dict[str, list[str]] = {}

    def read_document(self, document: Json) -> list[Event]:
        if self.plain:
            return self._response(document, as_text(document.get("status")) or "completed")
        kind = as_text(document.get("type")) or (self._frame.event or b"").decode()
        if kind == "response.output_text.delta":
            text, part = as_payload(document.get("delta")), document.get("output_index")
            return [Text(0, text, "delta", part if type(part) is int else 0)] if text else []
        if kind in _ARGUMENT_FRAMES:
            return self._arguments(document, _ARGUMENT_FRAMES[kind])
        if kind in ("response.output_item.added", "response.output_item.done"):
            return self._item(document, is_done=kind.endswith("done"))
        if kind in _OPENING_FRAMES or kind in _TERMINAL_FRAMES:
            self._resumed &= kind in _TERMINAL_FRAMES
            ending = kind.removeprefix("response.") if kind in _TERMINAL_FRAMES else None
            return self._response(as_object(document.get("response")), ending, "response")
        return self._other(kind, document)

    def heartbeat(self, shown: bytes) -> bytes:
        if not shown:
            return b": callgate\n\n"  # stream helpers raise on any event before response.created
        # Repeating the last number keeps a client that resumes from skipping a held frame.
        return sse({"type": "keepalive", "sequence_number": _last_number(shown)}, "keepalive")

    def refusal(self, fault: Fault, shown: bytes) -> list[bytes]:
        number = _last_number(shown) + 1
        nested = error_body(400, fault.reason, fault.message)
        error = {"type": "error", "sequence_number": number, "code": fault.reason, "message": fault.message}
        response = {
            "id": self._response_id,
            "object": "response",
            "status": "failed",
            "output": [],
            "error": {"code": "invalid_prompt", "message": fault.message},  # a code that Codex does not retry
        }
        failed = {"type": "response.failed", "sequence_number": number + 1, "response": response}
        return [sse({**error, "param": None, **nested}, "error") + sse(failed, "response.failed")]

    def _other(self, kind: str, document: Json) -> list[Event]:
        if kind == "error" or document.get("error"):
            return [provider_error(document.get("error") or document)]
        if kind in _CONTENTLESS_FRAMES:
            return []
        if kind.startswith(_BUILTIN_FRAMES):
            owner = self._calls.owner(document)
            return [Progress()] if owner is not None and owner.key is None else [Hold()]
        if not _PROGRESS_FRAMES.match(kind):
            return [Hold()]
        if kind.startswith("response.refusal."):
            return [Declined(0)]
        delta = document.get("delta")
        return [Progress(delta, "delta") if type(delta) is str else Progress()]

    def _arguments(self, document: Json, member: str) -> list[Event]:
        owner = self._calls.owner(document)
        text = self.arguments_at(document.get(member), member)
        if owner is None and self._resumed:
            # Resumed in the middle of a call. Its copy, when it is done, must end with these pieces.
            pieces = self._resumed_pieces.setdefault(str(document.get("output_index")), [])
            pieces += [str(text)] * (member == "delta")
            return [Hold()]
        if owner is None or (owner.key is None and not owner.has_arguments):
            raise ambiguous("a piece of arguments belongs to no call")
        if owner.key is None:
            return [Progress()]
        if member != "delta":
            return [ArgumentsCopy(owner.key, text)] if member in document else [Hold()]
        return [Arguments(owner.key, text, "delta" if type(document.get("delta")) is str else None)]

    def _item(self, document: Json, is_done: bool) -> list[Event]:
        item = as_object(document.get("item"))
        call = as_call(item, self.offer)
        if call is None:
            self._calls.add_other(document, item)
            if not is_known(item):
                return [Hold()]
            is_empty = item["type"] in ("message", "reasoning") and not (
                item.get("summary") or item.get("content")
            )
            return [] if is_empty else [Progress()]
        if not is_done:
            return self._calls.added(call, document, item)
        pieces = self._resumed_pieces.pop(str(document.get("output_index")), None)
        if pieces and not str(item.get(call.member or "")).endswith("".join(pieces)):
            raise ambiguous("a resumed call differs from its last pieces")
        return self._calls.done(call, document, item) + _cut_short(item)

    def _response(self, response: Json, ending: str | None, *path: str) -> list[Event]:
        """A whole response object. `ending` is how it ended, or None at its start."""
        events: list[Event] = []
        self._response_id = self._response_id or str(response.get("id") or "")
        self.usage = as_object(response.get("usage")) or self.usage
        if self.offer.awaits_echo and type(response.get("tools")) is list:
            self.offer = self._with_echo(response, path)
            events.append(Echo(self.offer))
        finished = _finished(response, ending) if ending else None
        is_clean = finished is not None and finished.finish is Finish.CLEAN
        events += self._output(as_objects(response.get("output")), is_clean, path)
        if is_clean and not self._resumed:
            self._calls.check_announcements()
        if response.get("error") or ending == "failed":
            events.append(provider_error(response.get("error")))
        if is_clean and (self._calls.lacks_arguments or self._resumed_pieces):
            events.append(Finished(0, Finish.LIMIT, "a call that was never done"))
        return [*events, finished, Hold()] if finished else events

    def _with_echo(self, response: Json, path: tuple[str, ...]) -> Offer:
        offer = with_echo(self.offer, response)
        return (
            offer if offer.is_exact else with_echo(self.offer, load_exact(str(self.source(*path)).encode()))
        )

    def _output(self, output: list[Json], is_clean: bool, path: tuple[str, ...]) -> list[Event]:
        events: list[Event] = []
        listed: list[tuple[CallItem, Json, Path]] = []
        for position, item in enumerate(output):
            if call := as_call(item, self.offer):
                listed.append((call, item, (*path, "output", position)))
                events += _cut_short(item)
            elif self.plain and item.get("type") == "message":
                for part in as_objects(item.get("content")):
                    is_refusal = part.get("type") == "refusal"
                    events.append(
                        Declined(0) if is_refusal else Text(0, as_payload(part.get("text")), part=position)
                    )
        return events + self._calls.listed(listed, is_clean and bool(output), self._resumed)


def _finished(response: Json, ending: str) -> Finished:
    # Where the frame's name and the response's status differ, the worse one counts.
    status = as_text(response.get("status"))
    word = status if ending == "completed" and status in ("incomplete", "failed", "cancelled") else ending
    cause = as_text(as_object(response.get("incomplete_details")).get("reason"))
    if cause:
        return Finished(0, Finish.FILTERED if cause == "content_filter" else Finish.LIMIT, cause)
    return Finished(0, _FINISHES.get(word, Finish.OTHER), word)


def _cut_short(item: Json) -> list[Event]:
    return [Finished(0, Finish.LIMIT, "an incomplete call")] if item.get("status") == "incomplete" else []


def _last_number(shown: bytes) -> int:
    number = _SEQUENCE_NUMBER.match(shown, max(0, shown.rfind(b'"sequence_number"')))
    return int(number[1]) if number else 0
