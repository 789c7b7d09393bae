"""The text of a document so far. It is seldom needed again, so all but its last part is kept compressed."""

import hashlib
from collections.abc import Iterable, Iterator

from gateway.wire.compression import zstd
from gateway.wire.texts import code_units

_BLOCK_CHARACTERS = 256 * 1024


class Transcript:
    __slots__ = ("_blocks", "_recent", "_recent_size")

    def __init__(self) -> None:
        self._blocks: list[bytes] = []
        self._recent: list[str] = []
        self._recent_size = 0

    def __bool__(self) -> bool:
        return bool(self._recent or self._blocks)

    def __iter__(self) -> Iterator[str]:
        for block in self._blocks:
            yield zstd.decompress(block).decode("utf-8", "surrogatepass")
        yield "".join(self._recent)

    def append(self, piece: str) -> None:
        if self._recent_size > _BLOCK_CHARACTERS:
            self._blocks.append(zstd.compress("".join(self._recent).encode("utf-8", "surrogatepass"), 1))
            self._recent, self._recent_size = [], 0
        self._recent.append(piece)
        self._recent_size += len(piece)

    def undo(self) -> None:
        """Take back the piece that was appended last."""
        self._recent_size -= len(self._recent.pop())

    def equals(self, pieces: Iterable[str]) -> bool:
        return _digest(self) == _digest(pieces)


def _digest(pieces: Iterable[str]) -> bytes:
    digest = hashlib.sha256()
    for units in code_units(pieces):
        digest.update(units)
    return digest.digest()
