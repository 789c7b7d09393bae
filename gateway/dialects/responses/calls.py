"""Matching the copies of each call: as it is added and streamed, when it is done, and in the final list.

Each copy is the one that some client trusts, so every copy becomes an event and the guard compares them.
"""

import json
from dataclasses import dataclass
from itertools import count
from typing import Any

from gateway.dialects.base import Reader, check_count
from gateway.dialects.responses.items import CallItem
from gateway.wire.documents import Json, Path
from gateway.wire.events import Arguments, ArgumentsCopy, Call, Event, Notice
from gateway.wire.faults import ambiguous, printable
from gateway.wire.offer import Kind
from gateway.wire.texts import AnyText

_ENVELOPE = frozenset(["type", "id", "call_id", "status"])


@dataclass(slots=True)
class Item:
    key: int | None = None
    """The call that it is; None for the provider's own items."""
    call_id: str = ""
    added: bool = False
    done: bool = False
    has_arguments: bool = False
    """They have been given, or they come as deltas."""


class Calls:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._keys = count()
        self._calls: list[Item] = []
        self._by_index: dict[Any, Item] = {}
        self._by_id: dict[Any, Item] = {}

    def owner(self, frame: Json, item_id: Any = None) -> Item | None:
        """The item that a frame is about. Some clients go by its index and others by its ID."""
        by_index = self._by_index.get(_hashable(frame.get("output_index")))
        by_id = self._by_id.get(_hashable(item_id or frame.get("item_id")))
        if by_index is None or by_id is None or by_index is by_id:
            return by_index or by_id
        if by_index.key is not None or by_id.key is not None:
            raise ambiguous("a frame's item ID and output index name different items")
        return by_index

    def add_other(self, frame: Json, item: Json) -> None:
        owner = self._by_index.get(_hashable(frame.get("output_index")))
        if owner is not None and owner.key is not None and not owner.done:
            raise ambiguous("another item takes the place of an unfinished call")
        self._register(Item(has_arguments="call_id" in item), frame, item)

    def added(self, call: CallItem, frame: Json, item: Json) -> list[Event]:
        # The ID of a tool search is not final before it is done.
        tracked, events = self._open(call, frame, item, "" if call.name == "tool_search" else call.id)
        assert tracked.key is not None
        tracked.added = True
        if call.kind is not Kind.BUILTIN:
            tracked.has_arguments = True
            events.append(Arguments(tracked.key, self._arguments(call, item, ("item",))))
        return events

    def done(self, call: CallItem, frame: Json, item: Json) -> list[Event]:
        tracked = self.owner(frame, item.get("id")) or self._with_id(call.id)
        events: list[Event] = []
        if tracked is None or tracked.key is None or tracked.done:
            tracked, events = self._open(call, frame, item, call.id)
        tracked.done = True
        return events + self._copy(tracked, call, item, ("item",))

    def listed(self, listed: list[tuple[CallItem, Json, Path]], is_final: bool, resumed: bool) -> list[Event]:
        """The calls in a response's `output`. A resumed stream lacks those that came before it."""
        events: list[Event] = []
        unlisted = self._calls[:]
        were_streamed = bool(unlisted) and not resumed
        for call, item, path in listed:
            tracked = next((each for each in unlisted if each.call_id in (call.id, "")), None)
            if tracked is not None:
                unlisted.remove(tracked)
            elif were_streamed and is_final and self._with_id(call.id) is None:
                raise ambiguous("the final list has a call that the stream lacks")
            else:
                tracked, opening = self._open(call, {}, {}, call.id)
                events += opening
            events += self._copy(tracked, call, item, path)
        if unlisted and is_final:
            raise ambiguous("the final list omits a call that was streamed")
        return events

    def check_announcements(self) -> None:
        """Some clients run the calls that were added and others those that were done: all or none must be."""
        if len({(call.added, call.done) for call in self._calls}) > 1:
            raise ambiguous("only some of the calls were announced as added, or as done")

    @property
    def lacks_arguments(self) -> bool:
        return not all(call.has_arguments for call in self._calls)

    def _with_id(self, call_id: str) -> Item | None:
        return next((call for call in self._calls if call_id and call.call_id == call_id), None)

    def _open(self, call: CallItem, frame: Json, item: Json, call_id: str) -> tuple[Item, list[Event]]:
        key = next(self._keys)
        tracked = Item(key, call_id)
        earlier = self._by_index.get(_hashable(frame.get("output_index"))) or self._by_id.get(
            _hashable(item.get("id"))
        )
        self._calls.append(tracked)
        self._register(tracked, frame, item)
        follows = earlier.key if earlier else None
        events: list[Event] = [Call(key, call.name, call_id, 0, call.kind, call.namespace, follows)]
        if not call.known:
            events.append(
                Notice(f"'{printable(call.name)}' is an unknown kind of call: its content was not checked")
            )
        return tracked, events

    def _register(self, tracked: Item, frame: Json, item: Json) -> None:
        item_id = item.get("id") or item.get("call_id")  # llama.cpp's deltas name the call's ID
        for table, label in ((self._by_index, frame.get("output_index")), (self._by_id, item_id)):
            if (label := _hashable(label)) is not None:
                table[label] = tracked
                check_count(table)

    def _copy(self, tracked: Item, call: CallItem, item: Json, path: Path) -> list[Event]:
        assert tracked.key is not None
        if not call.name or (tracked.call_id and not call.id):
            raise ambiguous("a copy of a call lacks its name or ID")
        tracked.call_id, tracked.has_arguments = call.id, True
        return [
            Call(tracked.key, call.name, call.id, 0, call.kind, call.namespace),
            ArgumentsCopy(tracked.key, self._arguments(call, item, path)),
        ]

    def _arguments(self, call: CallItem, item: Json, path: Path) -> AnyText:
        if call.member is not None:
            return self._reader.arguments_at(item.get(call.member), *path, call.member)
        members = (name for name in item if name not in _ENVELOPE and item[name] is not None)
        return (
            "{" + ",".join(f"{json.dumps(name)}:{self._reader.source(*path, name)}" for name in members) + "}"
        )


def _hashable(label: Any) -> int | str | None:
    return label if type(label) is int else str(label) if label and isinstance(label, AnyText) else None
