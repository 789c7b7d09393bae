"""The whole vocabulary between a dialect and the guard. A frame with no events is contentless.

`field` names the JSON member that an event's text was copied from, verbatim. Setting it promises that a
frame which differs only in that member's text would be read as the same event, and change nothing else.

Events are made for every frame, so they are not frozen: that would double their cost.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from gateway.wire.offer import Kind, Offer
from gateway.wire.shapes import Grammar
from gateway.wire.texts import AnyText


@dataclass(slots=True)
class Text:
    """A piece of the reply. Each `part` of each choice is one document of structured output."""

    choice: int
    text: AnyText
    field: str | None = None
    part: int = 0


@dataclass(slots=True)
class Progress:
    """Something to show that is not the reply: reasoning, media, a provider-run tool."""

    text: AnyText = ""
    field: str | None = None


@dataclass(slots=True)
class Declined:
    """The model's own refusal, which takes the place of structured output."""

    choice: int


@dataclass(slots=True)
class Call:
    """What is known so far of the client-run call that the dialect numbers `key`. Empty means not yet."""

    key: int
    name: str
    id: str | None
    """None where this form of call has no ID to miss."""
    choice: int = 0
    kind: Kind = Kind.FUNCTION
    namespace: str | None = None
    follows: int | None = None
    """An earlier call that some clients would merge this one into."""


class Rewriter(Protocol):
    def grammar(self, frame: bytes) -> Grammar:
        """What the payloads of frames like this one look like."""

    def rewrite(self, payloads: list[list[bytes]]) -> str:
        """The text for what `Shape.payloads` found in some frames. Raises if there is none."""

    def take_back(self) -> None:
        """Forget the last `rewrite`, whether or not it raised."""


@dataclass(slots=True)
class Arguments:
    """The next piece of a call's arguments."""

    key: int
    text: AnyText
    field: str | None = None
    rewriter: Rewriter | None = None
    """Set where the text is not `field` itself, but made from it."""


@dataclass(slots=True)
class ArgumentsCopy:
    """A call's whole arguments, which some client trusts over the pieces."""

    key: int
    text: AnyText


class Finish(Enum):
    CLEAN = auto()
    LIMIT = auto()
    FILTERED = auto()
    PENDING = auto()
    """A stored response that is still being generated."""
    OTHER = auto()


@dataclass(slots=True)
class Finished:
    choice: int
    finish: Finish
    word: str = ""
    """The provider's own name for it."""


@dataclass(slots=True)
class ProviderError:
    message: str


@dataclass(slots=True)
class Echo:
    """The offer, completed from what the response says it was."""

    offer: Offer


@dataclass(slots=True)
class Notice:
    """Something that could not be checked, for the decision's warnings."""

    sentence: str


@dataclass(slots=True)
class Hold:
    """A frame that ends the response, or whose kind is unknown."""


Piece = Text | Progress | Arguments
Event = Piece | Declined | Call | ArgumentsCopy | Finished | ProviderError | Echo | Notice | Hold
