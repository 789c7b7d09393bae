"""Putting a fault into a healthy recording.

The dialect's own reader says which frames carry the last call and the ending, and those frames' JSON is
edited. The guard then judges the result, so an edit that misses its mark is an error and never a pass.
"""

import json
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from gateway.guard import Policy, Verdict
from gateway.recording.frames import read_frames
from gateway.recording.model import Recording
from gateway.recording.offline import replay
from gateway.wire import documents
from gateway.wire.documents import Json
from gateway.wire.events import Arguments, ArgumentsCopy, Call, Event, Finished, ProviderError
from gateway.wire.faults import Reason
from gateway.wire.frames import Frame
from gateway.wire.offer import Framing


class NothingToInjectError(Exception):
    """The response is not one that the fault is meant for, such as the text that ends a tool loop."""


class InjectionError(Exception):
    """The fault is meant for this response, and cannot be put into it."""


@dataclass(frozen=True, slots=True)
class _Spelling:
    finish: tuple[str, ...]
    """The members that say why a response stopped."""
    token_limit: str
    calls: str
    """The member that lists calls."""
    position: str | None = None
    """Where each call has frames of its own, the member of a frame that numbers it."""
    interleaves: bool = True
    """Whether a call may begin before the one before it has ended."""


_SPELLINGS = {
    "openai-chat": _Spelling(("finish_reason",), "length", "tool_calls"),
    "openai-responses": _Spelling(("status",), "incomplete", "output", "output_index"),
    "anthropic": _Spelling(("stop_reason",), "max_tokens", "content", "index"),
    "gemini": _Spelling(("finishReason", "finish_reason"), "MAX_TOKENS", "parts", interleaves=False),
}


@dataclass(slots=True, eq=False)
class _Step:
    """A frame, what the reader made of it, and its JSON to edit."""

    frame: Frame
    events: list[Event]
    document: Any

    @property
    def finishes(self) -> bool:
        return any(type(event) is Finished for event in self.events)

    @property
    def ends(self) -> bool:
        return self.finishes or any(type(event) is ProviderError for event in self.events)

    def about(self, call: Call) -> list[Event]:
        kinds = (Call, Arguments, ArgumentsCopy)
        return [event for event in self.events if isinstance(event, kinds) and event.key == call.key]


@dataclass(slots=True)
class _Response:
    steps: list[_Step]
    framing: Framing
    spelling: _Spelling
    calls: list[Call]
    last_arguments: str

    def encoded(self) -> bytes:
        return b"".join(map(self._encoded, self.steps))

    def _encoded(self, step: _Step) -> bytes:
        frame = step.frame
        if frame.data is None or step.document == _document(frame):
            return frame.raw
        data = json.dumps(step.document, separators=(",", ":")).encode()
        if self.framing is not Framing.SSE:
            return frame.raw.removesuffix(frame.data) + data
        return (b"event: %b\n" % frame.event if frame.event else b"") + b"data: %b\n\n" % data


def inject(recording: Recording, fault: str, policy: Policy) -> Recording:
    """A copy that the guard refuses for the fault's reason. Raises NothingToInjectError or InjectionError."""
    edit, reason = FAULTS[fault]
    policy = replace(policy, rules=(), warn=policy.warn - {reason})
    healthy = replay(recording, policy)
    if healthy.guard is None or healthy.verdict != Verdict.ALLOWED:
        raise NothingToInjectError(f"it is {healthy.verdict} as it stands")
    calls = list(healthy.guard.batch.calls.values())
    if not calls and edit is not _drop_ending:
        raise NothingToInjectError("it has no calls")
    framing = healthy.guard.framing
    response = _Response(
        [_Step(frame, events, _document(frame)) for frame, events in read_frames(recording)],
        framing,
        _SPELLINGS[healthy.guard.dialect.name],
        [call.head for call in calls],
        calls[-1].text if calls else "",
    )
    faulty = _with_body(recording, edit(response))
    if replay(faulty, policy).reason is not reason:
        raise InjectionError(f"its form leaves no way to make it {reason}")
    return faulty


def _cut_last_call(response: _Response) -> bytes:
    """As at a token limit: the finish says so, and arguments that come as text stop halfway."""
    call, spelling = response.calls[-1], response.spelling
    kept = remaining = response.last_arguments[: len(response.last_arguments.rstrip()) // 2]
    for step in response.steps:
        for event in step.about(call):
            if isinstance(event, Arguments):
                text = str(event.text)
                _replace_last(step.document, text, remaining[: len(text)])
                remaining = remaining[len(text) :]
            elif isinstance(event, ArgumentsCopy):
                _replace_last(step.document, str(event.text), kept)
        if step.finishes:
            _set_finish(step.document, spelling, spelling.token_limit)
    return response.encoded()


def _drop_ending(response: _Response) -> bytes:
    """The body ends properly, but before the response does."""
    if response.framing is Framing.BODY:
        return response.encoded().rstrip().removesuffix(b"}")
    steps = response.steps
    end = next((at for at, step in enumerate(steps) if step.ends), len(steps) - 1)
    if response.calls and not any(step.about(response.calls[-1]) for step in steps[:end]):
        _set_finish(steps[end].document, response.spelling, None)  # the call shares a frame with the finish
        end += 1
    del steps[end:]
    return response.encoded()


def _duplicate_id(response: _Response) -> bytes:
    """The last call takes the ID of the first. One that cannot is sent twice."""
    first, last = response.calls[0], response.calls[-1]
    if first is last or not (first.id and last.id) or last.follows is not None:
        _repeat(response, last)
    else:
        for step in response.steps:
            for holder, name in _members(step.document):
                if holder[name] == last.id and name in ("id", "call_id"):
                    holder[name] = first.id
    return response.encoded()


def _repeat(response: _Response, call: Call) -> None:
    steps, spelling = response.steps, response.spelling
    own = [step for step in steps if step.about(call)]
    if call.id is None:  # Gemini's calls need none, and must have one to share it
        named = [holder for holder, name in _members(own[0].document) if holder[name] == call.name]
        for holder in named[-1:]:
            holder["id"] = "injected"
    if len(own) > 1 and not spelling.interleaves:
        twins = deepcopy(own)
        _set_finish(twins[-1].document, spelling, None)
        _insert(steps, twins, own[0], 0)
        return
    for step in own:
        _repeat_in_list(step.document, spelling.calls, call)
    if spelling.position and spelling.position in own[0].document:
        _repeat_frames(steps, spelling.position, own[0].document[spelling.position])


def _repeat_frames(steps: list[_Step], position: str, number: int) -> None:
    numbered = [step for step in steps if type(step.document) is dict and position in step.document]
    free = max(step.document[position] for step in numbered) + 1
    own = [step for step in numbered if step.document[position] == number]
    _insert(
        steps, [replace(step, document=step.document | {position: free}) for step in own], numbered[-1], 1
    )


def _insert(steps: list[_Step], new: list[_Step], landmark: _Step, offset: int) -> None:
    at = steps.index(landmark) + offset
    steps[at:at] = new


def _repeat_in_list(document: Any, member: str, call: Call) -> None:
    for holder, name in list(_members(document)):
        entries = holder[name]
        if name == member and type(entries) is list and entries:
            marks = (call.name, call.id or call.name)
            named = [each for each in entries if any(inner[key] in marks for inner, key in _members(each))]
            twin = deepcopy((named or entries)[-1])
            if type(twin) is dict and type(twin.get("index")) is int:
                twin["index"] += 1
            entries.append(twin)
            return


FAULTS: dict[str, tuple[Callable[[_Response], bytes], Reason]] = {
    "cut-last-call": (_cut_last_call, Reason.TRUNCATED),
    "drop-ending": (_drop_ending, Reason.STREAM_INCOMPLETE),
    "duplicate-id": (_duplicate_id, Reason.DUPLICATE_CALL_ID),
}


def _document(frame: Frame) -> Any:
    return None if frame.data is None or frame.data == b"[DONE]" else documents.load_exact(frame.data)


def _members(value: Any) -> Iterator[tuple[Json, str]]:
    """Each member of each object within `value`, in the order of the text."""
    if type(value) is dict:
        for name in value:
            yield value, name
            yield from _members(value[name])
    elif type(value) is list:
        for each in value:
            yield from _members(each)


def _replace_last(document: Any, old: str, new: str) -> None:
    for holder, name in [each for each in _members(document) if each[0][each[1]] == old][-1:]:
        holder[name] = new


def _set_finish(document: Any, spelling: _Spelling, word: str | None) -> None:
    for holder, name in _members(document):
        if name in spelling.finish:
            holder[name] = word


def _with_body(recording: Recording, body: bytes) -> Recording:
    """The reads keep their sizes and times as far as the new body goes, and the last takes what is left."""
    sizes: list[int] = []
    left = len(body)
    for _, data in recording.reads():
        if left:
            sizes.append(min(len(data), left))
            left -= sizes[-1]
    if left:
        sizes[-1] += left
    response = recording.manifest["response"]
    response = response | {"read_sizes": sizes, "read_ms": response["read_ms"][: len(sizes)]}
    return replace(recording, manifest=recording.manifest | {"response": response}, body=body)
