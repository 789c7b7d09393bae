"""Text that comes in pieces."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from itertools import chain


class LongText:
    """A string that is left in the bytes of its frame, and decoded a piece at a time whenever it is read."""

    __slots__ = ("_pieces", "_size")

    def __init__(self, pieces: Callable[[], Iterable[str]], size: int) -> None:
        self._pieces = pieces
        self._size = size

    def __iter__(self) -> Iterator[str]:
        return iter(self._pieces())

    def __len__(self) -> int:
        """Its bytes, which are at least as many as its characters."""
        return self._size

    def __str__(self) -> str:
        return join_pieces(self)


AnyText = str | LongText


def pieces_of(text: AnyText) -> Iterable[str]:
    return (text,) if isinstance(text, str) else text


def concatenated(texts: list[AnyText]) -> AnyText:
    if LongText in map(type, texts):
        return LongText(lambda: chain.from_iterable(map(pieces_of, texts)), sum(map(len, texts)))
    return "".join(map(str, texts))


def code_units(pieces: Iterable[str]) -> Iterator[bytes]:
    """The same bytes wherever the text was cut, even between the halves of a surrogate pair."""
    return (piece.encode("utf-16-le", "surrogatepass") for piece in pieces)


def join_pieces(pieces: Iterable[str]) -> str:
    text = ""
    for piece in codecs.iterdecode(code_units(pieces), "utf-16-le", "surrogatepass"):
        text += piece  # CPython grows it in place, where `join` would copy it all in one long step
    return text
