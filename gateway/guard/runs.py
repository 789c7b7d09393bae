"""When to take the fast path: learning a shape from a frame, and giving up on streams that have none."""

from math import inf

from gateway.wire.documents import join_strings
from gateway.wire.events import Arguments, Event, Piece, Rewriter
from gateway.wire.faults import FaultError
from gateway.wire.frames import Frame
from gateway.wire.shapes import Shape

_MAX_BACKOFF_DOUBLINGS = 8


class Runs:
    def __init__(self, inert: frozenset[str], *, enabled: bool) -> None:
        self.shape: Shape | None = None
        """That of the last frame read, for as long as no other kind has come."""
        self.piece: Piece | None = None
        self.resume_at = 0 if enabled else inf
        """The byte of the response before which no shape is learned."""
        self._inert = inert
        self._rewriter: Rewriter | None = None
        self._first_text = ""
        self._misses = 0

    def learn(self, frame: Frame, found: list[Event], position: int) -> bool:
        """Follows each frame that the general path reads, ending at `position`. True if it has a shape."""
        self.shape = None
        if len(found) != 1 or position < self.resume_at or frame.doubtful or frame.last:
            return False
        piece = found[0]
        if isinstance(piece, Piece) and piece.field is not None and type(piece.text) is str and piece.text:
            self.piece, self._rewriter = piece, piece.rewriter if type(piece) is Arguments else None
            self._first_text = piece.text
            grammar = self._rewriter.grammar(frame.raw) if self._rewriter else None
            self.shape = Shape.of(frame.raw, piece.field, self._inert, grammar)
            # It counts as a miss until a run is taken, so a stream that never repeats itself pays little.
            self._misses += 1
            skipped = 2 ** min(self._misses // 2, _MAX_BACKOFF_DOUBLINGS) - 1
            self.resume_at = position + len(frame.raw) * skipped
        return self.shape is not None

    def as_piece(self, run: bytes, *, with_first: bool) -> Piece | None:
        """One event that says what all the frames of a run do, or None if only the general path can say."""
        assert self.shape is not None and self.piece is not None
        payloads = self.shape.payloads(run)
        try:
            text = self._rewriter.rewrite(payloads) if self._rewriter else join_strings(payloads[0])
        except (FaultError, ValueError, RecursionError):
            return None
        self.piece.text = self._first_text * with_first + text
        return self.piece

    def take_back(self) -> None:
        """The run that `as_piece` read is not taken."""
        assert self.piece is not None
        self.piece.text = self._first_text
        if self._rewriter is not None:
            self._rewriter.take_back()

    def took(self) -> None:
        self._misses = self.resume_at = 0

    def give_up(self, until: int) -> None:
        self.shape, self.resume_at = None, until
