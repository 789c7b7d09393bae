"""The JSON grammar as a state machine. No character is read more than a few times, and failure is final."""

import re
from copy import copy
from decimal import Decimal

from .builder import (
    AFTER_VALUE,
    COLON,
    FIRST_ITEM,
    FIRST_KEY,
    IN_KEY,
    IN_LITERAL,
    IN_NUMBER,
    IN_STRING,
    KEY,
    VALUE,
    Builder,
)
from .checker import Checker
from .decoding import decode, utf8_length
from .shortcut import has_long_run, scan_items, scan_value
from .tokens import (
    BROKEN,
    CLOSED,
    LITERALS,
    LONG_NUMBER,
    MAX_EXPONENT_DIGITS,
    MAX_NUMBER_LENGTH,
    WHITESPACE,
    match_number,
    read_number,
    read_string,
    skip_characters,
)
from .vocabulary import ParseError, Problem, tokens_along

RUNAWAY_WHITESPACE = 4096

_WINDOW = 1 << 16  # a larger push is read in pieces, so that each call into C is short
_SMALL_PIECE = 64  # below this, a failed shortcut costs more than a good one saves
_SHORTCUT_CREDIT = 8  # how many times over failed shortcuts may read a piece
_SHORT_STRING = 100  # past this the C scanner looks for control characters faster than `isprintable`
_MAX_RECENT = 1024
_LONG_STRING = 1 << 16  # a shorter one is never abridged

_FINISHED = ValueError("the stream is finished")  # only copies of it are raised
_BLANKS = re.compile(r"[ \t\n\r]*")
_LITERAL_BY_INITIAL = {word[0]: word for word in LITERALS}
_MAY_CLOSE = (AFTER_VALUE, FIRST_KEY, FIRST_ITEM)
_EXPECTED = {
    VALUE: "expected a value",
    FIRST_ITEM: "expected a value or a closing bracket",
    FIRST_KEY: "expected a key in double quotes or a closing brace",
    KEY: "expected a key in double quotes",
    COLON: "expected a colon",
    AFTER_VALUE: "expected a comma or the end of the array or object",
}


class Parser(Builder):
    __slots__ = (
        "_abridge",
        "_blanks",
        "_carry",
        "_closed",
        "_credit",
        "_decoded",
        "_direct",
        "_held",
        "_inspect_from",
        "_plain",
        "_recent",
        "_string",
        "_telling",
        "_vetted",
        "runaway_at",
    )

    def __init__(
        self,
        checker: Checker | None,
        max_depth: int,
        max_values: int,
        events: bool,
        plain_decimals: bool,
        abridge: bool,
    ) -> None:
        Builder.__init__(self, checker, max_depth, max_values, events)
        self.runaway_at: int | None = None
        self._plain = plain_decimals
        self._inspect_from = 0 if plain_decimals else LONG_NUMBER  # shorter numbers are judged at their end
        self._closed: ValueError | None = None  # what a further push raises
        self._held: bytes | str = ""  # half a character
        self._carry = ""  # an unfinished number, literal or escape, to be read again with the next piece
        self._string = ""  # the unfinished string or key is this and then `_recent`
        self._recent = ""
        self._abridge = abridge
        self._telling: tuple[int, float] = 0, 0  # which value, and how much of it the schema can see
        self._blanks = 0  # whitespace characters in a row
        self._direct = _SMALL_PIECE  # ASCII pieces shorter than this need no decoding
        self._decoded: str | None = None  # the piece that `_decode` is handing back to `push`
        self._credit = 0 if events else _SMALL_PIECE  # how much more text failed shortcuts may read
        self._vetted = False  # whether this piece is known to have no long run

    def push(self, data: bytes | str) -> None:
        """Read the next piece, cut anywhere. After a `ParseError`, every call raises it again."""
        # One function, because with pieces of a few characters each call counts.
        end = len(data)
        if type(data) is not str or not ((end < self._direct and data.isascii()) or data is self._decoded):
            self._decode(data)
            return
        self._size += end
        self._text = data
        try:
            if self._state < IN_STRING:
                at = 0
            elif self._carry:
                known = len(self._carry)
                self._text = data = self._carry + data
                end += known
                at = self._read_number(data, 0, known) if self._state == IN_NUMBER else self._reread(data)
            else:
                at = self._read_string(data, 0)
            while at < end:
                char = data[at]
                at += 1
                if char in WHITESPACE:
                    if self._blanks:
                        at = self._read_whitespace(data, at - 1)
                    else:
                        self._blanks = 1
                    continue
                self._blanks = 0
                state = self._state
                if state <= FIRST_ITEM:
                    at = self._read_value(data, at - 1, char)
                elif char == '"' and state <= KEY:
                    self._state = IN_KEY
                    if at < end:
                        at = self._read_string(data, at)
                elif char == ":" and state == COLON:
                    self._state = VALUE
                elif char == "," and state == AFTER_VALUE and not self.complete:
                    self._state = self._after_comma
                else:
                    self._read_closer(char, at - 1)
        except ParseError as error:
            self._shut(error)
            raise

    def _reread(self, text: str) -> int:
        self._carry = ""
        return (
            self._read_literal(text, 0) if self._state == IN_LITERAL else self._read_escaped_string(text, 0)
        )

    def _shut(self, error: ValueError) -> ValueError:
        # A copy has no traceback, which would keep this stream alive in a cycle.
        self._closed = error if error is _FINISHED else copy(error)
        self._direct = 0
        self._decoded = None
        return error

    def _decode(self, data: bytes | str) -> None:
        if self._closed:
            raise copy(self._closed)
        for start in range(0, len(data), _WINDOW):
            text, size, self._held, well_formed = decode(self._held, data[start : start + _WINDOW])
            self._push_decoded(text, size)
            if not well_formed:
                raise self._shut(ParseError(Problem.ENCODING, "invalid UTF-8", self._size))
        self._direct = 0 if self._held else _SMALL_PIECE

    def _push_decoded(self, text: str, size: int) -> None:
        if size >= _SMALL_PIECE and self._events is None:
            self._credit = len(text) * _SHORTCUT_CREDIT
            self._vetted = False
        self._size += size - len(text)
        self._decoded = text
        self.push(text)
        self._decoded = None
        self._credit = 0

    def finish(self) -> None:
        """Declare the input over. Raises `ParseError` unless it was exactly one document."""
        if isinstance(self._closed, ParseError):
            raise copy(self._closed)
        try:
            if self._held or not self.complete:
                self._read_last()
        except ParseError as error:
            self._shut(error)
            raise
        self._shut(_FINISHED)

    def _read_last(self) -> None:
        if self._held and self._state not in (IN_STRING, IN_KEY):
            if isinstance(self._held, bytes):
                raise ParseError(Problem.ENCODING, "invalid UTF-8", self._size)
            self._push_decoded(self._held, utf8_length(self._held))  # raises: only a string can hold it
        if self._state == IN_NUMBER and self._container is None and self._carry[-1].isdigit():
            self._text = self._carry
            self._end_number(self._carry, len(self._carry))
        if not self.complete:
            held = len(self._held) if isinstance(self._held, bytes) else utf8_length(self._held)
            reason = "the document is unfinished" if self._values else "the document is empty"
            raise ParseError(Problem.TRUNCATED, reason, self._size + held)

    def _read_closer(self, char: str, at: int) -> int:
        if self.complete:
            raise self._error(Problem.TRAILING_TEXT, "text after the end of the document", at)
        if char != ("}" if self._after_comma == KEY else "]") or self._state not in _MAY_CLOSE:
            raise self._error(Problem.SYNTAX, _EXPECTED[self._state], at)
        self._close(at)
        return at + 1

    def _read_whitespace(self, text: str, start: int) -> int:
        stop: int = _BLANKS.match(text, start).end()  # type: ignore[union-attr]
        self._blanks += stop - start
        if self._blanks >= RUNAWAY_WHITESPACE and self.runaway_at is None:
            self.runaway_at = self._offset(stop) - self._blanks + RUNAWAY_WHITESPACE - 1
        return stop

    def _read_value(self, text: str, at: int, char: str) -> int:
        if self._credit and (end := self._take_shortcut(text, at)) > at:
            return end
        if char == '"':
            self._begin("string", at)
            self._state = IN_STRING
            at += 1
            return self._read_string(text, at) if at < len(text) else at
        if char in "0123456789-":
            self._begin("number", at)
            self._state = IN_NUMBER
            return self._read_number(text, at, 0)
        if char in "{[":
            self._open(char, at)
            return at + 1
        if char in _LITERAL_BY_INITIAL:
            self._begin(_LITERAL_BY_INITIAL[char], at)
            self._state = IN_LITERAL
            return self._read_literal(text, at)
        return self._read_closer(char, at)

    def _take_shortcut(self, text: str, at: int) -> int:
        if self._credit < 0 or len(text) < _SMALL_PIECE:
            self._credit = 0  # a small piece is tried once, as it may be the whole document
        if self._container is None:
            promising = text[at] + text.rstrip()[-1:] in ("{}", "[]")
        else:
            promising = self._credit > 0 and (text[at] == "{" or type(self._container) is list)
        if not promising:
            return at
        if not self._vetted and len(text) > _SMALL_PIECE and has_long_run(text):
            self._credit = 0
            return at
        self._vetted = True
        if type(self._container) is list:
            return self._take_items(text, at)
        value, end = scan_value(text, at, self._plain)
        if end > at and self._adopt(value, end - at):
            return end
        self._credit -= (end if end > at else len(text)) - at
        return at

    def _take_items(self, text: str, at: int) -> int:
        if text[at] == "]":
            return at
        items, ends = scan_items(text, at, self._plain)
        taken = self._adopt_items(items, ends[-1] - at + 2) if items else 0
        stop = ends[taken - 1] if taken else at
        if taken < len(items):
            self._credit -= ends[-1] - stop
        elif not taken:
            self._credit -= len(text) - at
        return stop

    def _read_string(self, text: str, start: int) -> int:
        piece, closed, _ = (text[start : start + _SHORT_STRING] if start else text).partition('"')
        size = len(piece)
        if "\\" in piece or size >= _SHORT_STRING or not piece.isprintable():
            return self._read_escaped_string(text, start)
        if self._watched:
            self._watch(piece, start)
        stop = start + size
        if closed:
            self._end_string(piece, stop)
            return stop + 1
        self._recent += piece
        if len(self._recent) > _MAX_RECENT:
            self._set_aside()
        return stop

    def _read_escaped_string(self, text: str, start: int) -> int:
        piece, stop, ending = read_string(text, start)
        if self._watched:
            self._watch(piece, start)
        if ending == CLOSED:
            self._end_string(piece, stop)
            return stop + 1
        self._recent += piece
        if len(self._recent) > _MAX_RECENT:
            self._set_aside()
        if ending == BROKEN:
            reason = "an invalid escape" if text[stop] == "\\" else "a control character in a string"
            raise self._error(Problem.SYNTAX, reason, stop)
        self._carry = text[stop:]
        return len(text)

    def _watch(self, piece: str, start: int) -> None:
        if self._checker and (hit := self._checker.text(piece)):
            self._fail(hit[1], skip_characters(self._text, start, hit[0]))

    def _end_string(self, piece: str, at: int) -> None:
        if self._string:
            self._recent += piece
            piece, self._string = self._gather(), ""
        elif self._recent:
            piece = self._recent + piece
            self._recent = ""
        if self._state != IN_KEY:
            self._end(piece, at)
        elif piece in self._container:
            raise self._error(Problem.DUPLICATE_KEY, "a duplicate key", at)
        else:
            self._key = piece
            self._state = COLON
            if self._checker and (fault := self._checker.member(piece, len(self._container))):
                self._fail(fault, at, blame_member=True)

    def _set_aside(self) -> None:
        if self._abridge and len(self._string) > _LONG_STRING and self._state == IN_STRING:
            if self._telling[0] != self._values:
                length = self._checker.telling_length(tokens_along(self._path)) if self._checker else 0
                self._telling = self._values, length
            if len(self._string) > self._telling[1]:
                self._recent = ""
        self._gather()

    def _gather(self) -> str:
        """The unfinished string. CPython grows it in place while this local is its only reference."""
        string, self._string = self._string, ""
        string += self._recent
        self._string, self._recent = string, ""
        return string

    def _read_number(self, text: str, start: int, known: int) -> int:
        """Read a number whose first `known` characters have been seen before."""
        self._carry = token = match_number(text, start)[0]  # type: ignore[index]
        stop = start + len(token)
        if stop - start > self._inspect_from:
            self._inspect_number(token, start, known)
        if stop < len(text):
            if text[stop] not in ",]} \t\n\r" or token[-1] not in "0123456789":
                raise self._error(Problem.SYNTAX, "a malformed number", stop)
            self._end_number(token, stop)
        return stop

    def _inspect_number(self, token: str, start: int, known: int) -> None:
        self._huge_numbers |= len(token) > LONG_NUMBER
        allowed = token[: MAX_NUMBER_LENGTH + token.startswith("-")]
        digits = allowed.lower().partition("e")[0] if self._plain else allowed
        if self._checker and (hit := self._checker.text(digits[known:])):
            self._fail(hit[1], start + known + hit[0])
        self._carry = digits
        if len(digits) < len(allowed):
            raise self._error(Problem.EXPONENT, "an exponent in a plain decimal number", start + len(digits))
        if len(allowed) < len(token):
            reason = f"a number longer than {MAX_NUMBER_LENGTH:,} characters"
            raise self._error(Problem.TOO_LARGE, reason, start + len(allowed))

    def _end_number(self, token: str, stop: int) -> None:
        try:
            number = read_number(token)
        except OverflowError:
            reason = f"an exponent of more than {MAX_EXPONENT_DIGITS} digits"
            raise self._error(Problem.TOO_LARGE, reason, stop) from None
        if type(number) is Decimal:
            self._huge_numbers = True
        self._end(number, stop)
        self._carry = ""

    def _read_literal(self, text: str, start: int) -> int:
        word = _LITERAL_BY_INITIAL[text[start]]
        found = text[start : start + len(word)]
        if found == word:
            self._end(LITERALS[word], start + len(word) - 1)
            return start + len(word)
        self._carry = found
        if not word.startswith(found):
            wrong = next(index for index, char in enumerate(found) if char != word[index])
            raise self._error(Problem.SYNTAX, "a misspelt literal", start + wrong)
        return len(text)

    def _literal_so_far(self) -> str:
        return _LITERAL_BY_INITIAL[self._carry[0]]
