"""Finding the call that a Chat fragment belongs to, where all clients would find the same one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gateway.wire.events import Arguments, ArgumentsCopy, Call, Event
from gateway.wire.faults import ambiguous, printable
from gateway.wire.offer import Kind, Offer
from gateway.wire.texts import AnyText


@dataclass(slots=True)
class Fragment:
    index: Any
    id: str | None
    """None for a legacy `function_call`."""
    name: str
    kind: Kind
    text: AnyText
    field: str | None


class ChoiceCalls:
    """The calls of one choice."""

    def __init__(self, choice: int, keys: Iterator[int], offer: Offer) -> None:
        self._choice = choice
        self._keys = keys
        self._offer = offer
        self._calls: list[Call] = []
        self._by_index: dict[int | str, Call] = {}
        self._by_id: dict[str | None, Call] = {}
        self._listed = False
        self.forgotten = False
        """A message with no calls has come, with which some clients replace all that they had."""
        self._repeated: set[int] = set()

    def add_deltas(self, fragments: list[Fragment], events: list[Event]) -> None:
        if self._listed:
            raise ambiguous("call fragments follow a whole message")
        known = len(self._calls)
        for fragment in fragments:
            call = self._owner(fragment, known)
            if call is None:
                call = self._open(fragment, events)
            elif fragment.name or fragment.id or (fragment.text and fragment.kind is not call.kind):
                self._restate(call, fragment, events)
            events.append(Arguments(call.key, fragment.text, fragment.field))

    def add_message(self, fragments: list[Fragment], events: list[Event]) -> None:
        """A whole message: all of the calls, or a copy of those that were streamed."""
        self._listed = True
        if not self._calls:
            for fragment in fragments:
                fragment.index = None
                events.append(ArgumentsCopy(self._open(fragment, events).key, fragment.text))
            return
        if [(each.id, each.name) for each in fragments] != [(call.id, call.name) for call in self._calls]:
            raise ambiguous("a message lists other calls than were streamed")
        for call, fragment in zip(self._calls, fragments, strict=True):
            events.append(ArgumentsCopy(call.key, fragment.text))

    def _owner(self, fragment: Fragment, known: int) -> Call | None:
        """The call that a fragment continues, or None if it begins one."""
        index = fragment.index
        if fragment.id is None:
            return self._by_index.get("legacy")
        if index is not None and type(index) is not int:
            raise ambiguous("a call's index is not a whole number")
        if index is None or index < 0:
            return self._owner_without_index(fragment, known)
        call = self._by_index.get(index)
        if call is None:
            is_sole = not self._by_index and len(self._calls) == 1 and not fragment.name
            return self._calls[0] if is_sole else None
        begins_another = fragment.name and fragment.id and call.id and fragment.id != call.id
        return None if begins_another else call

    def _owner_without_index(self, fragment: Fragment, known: int) -> Call | None:
        calls = self._calls
        if fragment.name and len(calls) > known:
            return None  # its neighbour in this very frame began a call too
        if fragment.id:
            owner = self._by_id.get(fragment.id)
            if owner is not None and owner is not calls[-1]:
                raise ambiguous("a fragment with no index returns to an earlier call")
            return owner
        if not calls or fragment.name not in ("", calls[-1].name):
            return None
        if len(calls) > 1:
            raise ambiguous("a fragment has no index or ID, and there are several calls")
        return calls[0]

    def _open(self, fragment: Fragment, events: list[Event]) -> Call:
        call = Call(next(self._keys), fragment.name, fragment.id, self._choice, fragment.kind)
        index = "legacy" if fragment.id is None else fragment.index
        if index is not None:
            if earlier := self._by_index.get(index):
                call.follows = earlier.key
            self._by_index[index] = call
        if self.forgotten:
            raise ambiguous("a message with no calls comes between two calls")
        self._calls.append(call)
        self._by_id[call.id] = call
        events.append(Call(call.key, call.name, call.id, call.choice, call.kind, follows=call.follows))
        return call

    def _restate(self, call: Call, fragment: Fragment, events: list[Event]) -> None:
        if fragment.name and fragment.name == call.name and call.key not in self._repeated:
            self._repeated.add(call.key)
            # Clients that join the pieces of a name would run that other tool.
            if any(
                name != call.name and not name.replace(call.name, "") for name in self._offer.callable_names
            ):
                raise ambiguous(f"the repeated name '{printable(call.name)}' joins into another tool's")
        name, call_id = fragment.name or call.name, fragment.id or call.id
        kind = fragment.kind if fragment.name or fragment.text else call.kind
        if (name, call_id, kind) != (call.name, call.id, call.kind):
            call.name, call.id = name, call_id
            self._by_id[call_id] = call
            events.append(Call(call.key, name, call_id, call.choice, kind))
