"""The JSON grammar as a state machine. No character is read more than a few times, and failure is final."""

import re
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
from .shortcut import scan_items, scan_value
from .tokens import (
    BROKEN,
    CLOSED,
    LITERALS,
    MAX_EXPONENT_DIGITS,
    MAX_NUMBER_LENGTH,
    NUMBER_PREFIX,
    OPEN,
    WHITESPACE,
    read_number,
    read_string,
    skip_characters,
)
from .vocabulary import ParseError, Problem

RUNAWAY_WHITESPACE = 4096

_WINDOW = 1 << 16  # a larger push is read in pieces, so that each call into C is short
_SHORTCUT_MINIMUM = 64  # below this, a failed shortcut costs more than a good one saves
_SHORTCUT_CREDIT = 8  # how many times over failed shortcuts may read a piece
_MAX_PARTS = 1024

_BLANKS = re.compile(r"[ \t\n\r]*")
_HALF_RUNAWAY = re.compile(rf"[ \t\n\r]{{{RUNAWAY_WHITESPACE // 2}}}")
_LITERAL_BY_INITIAL = {word[0]: word for word in LITERALS}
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
        "_blanks",
        "_carry",
        "_closed",
        "_credit",
        "_held",
        "_parts",
        "_plain",
        "_string",
        "runaway_at",
    )

    def __init__(
        self, checker: Checker | None, max_depth: int, max_values: int, events: bool, plain_decimals: bool
    ) -> None:
        Builder.__init__(self, checker, max_depth, max_values, events)
        self.runaway_at: int | None = None
        self._plain = plain_decimals
        self._closed: ValueError | None = None  # what a further push raises
        self._held: bytes | str = ""  # half a character
        self._carry = ""  # an unfinished number, literal or escape, to be read again with the next piece
        self._string = ""  # the unfinished string or key is this and then `_parts`
        self._parts: list[str] = []
        self._blanks = (0, 0)  # the offsets between which whitespace last ran up to the end of a piece
        self._credit = 0

    def push(self, data: bytes | str) -> None:
        """Read the next piece, cut anywhere. After a `ParseError`, every call raises it again."""
        if self._closed:
            raise self._closed
        try:
            if type(data) is str and data.isascii() and len(data) <= _WINDOW and not self._held:
                self._size += len(data)
                self._read(data)
                return
            for start in range(0, len(data), _WINDOW):
                text, size, self._held, well_formed = decode(self._held, data[start : start + _WINDOW])
                self._size += size
                self._read(text)
                if not well_formed:
                    raise ParseError(Problem.ENCODING, "invalid UTF-8", self._size)
        except ParseError as error:
            self._closed = error
            raise

    def finish(self) -> None:
        """Declare the input over. Raises `ParseError` unless it was exactly one document."""
        if isinstance(self._closed, ParseError):
            raise self._closed
        try:
            if self._held or not self.complete:
                self._read_last()
        except ParseError as error:
            self._closed = error
            raise
        self._closed = ValueError("the stream is finished")

    def _read_last(self) -> None:
        if self._held and self._state not in (IN_STRING, IN_KEY):
            if isinstance(self._held, bytes):
                raise ParseError(Problem.ENCODING, "invalid UTF-8", self._size)
            self._size += utf8_length(self._held)
            self._read(self._held)  # raises: half a pair is a character that only a string can hold
        if self._state == IN_NUMBER and self._container is None and self._carry[-1].isdigit():
            self._text = self._carry
            self._end_number(self._carry, len(self._carry))
            self._carry = ""
        if not self.complete:
            held = len(self._held) if isinstance(self._held, bytes) else utf8_length(self._held)
            reason = "the document is unfinished" if self._values else "the document is empty"
            raise ParseError(Problem.TRUNCATED, reason, self._size + held)

    def _read(self, text: str) -> None:
        known = len(self._carry)
        if known:
            text = self._carry + text
            self._carry = ""
        self._text = text
        end = len(text)
        state = self._state
        self._credit = self._shortcut_credit(text) if end >= _SHORTCUT_MINIMUM else 0
        if state < IN_STRING:
            at = 0
        elif state <= IN_KEY:
            at = self._read_string(text, 0)
        elif state == IN_NUMBER:
            at = self._read_number(text, 0, known)
        else:
            at = self._read_literal(text, 0)
        while at < end:
            char = text[at]
            state = self._state
            if char in WHITESPACE:
                at += 1
                if at == 1 or at == end or text[at] in WHITESPACE:
                    at = self._read_whitespace(text, at - 1)
            elif state <= FIRST_ITEM:
                at = self._read_value(text, at, char)
            elif state == COLON and char == ":":
                self._state = VALUE
                at += 1
            elif state <= KEY and char == '"':
                self._state = IN_KEY
                at = self._read_string(text, at + 1)
            elif state == AFTER_VALUE and char == "," and not self.complete:
                self._state = KEY if type(self._container) is dict else VALUE
                at += 1
            else:
                at = self._read_closer(char, at)

    def _read_closer(self, char: str, at: int) -> int:
        if self.complete:
            raise self._error(Problem.TRAILING_TEXT, "text after the end of the document", at)
        closer = "}" if type(self._container) is dict else "]"
        if char != closer or self._state not in (AFTER_VALUE, FIRST_KEY, FIRST_ITEM):
            raise self._error(Problem.SYNTAX, _EXPECTED[self._state], at)
        self._close(at)
        return at + 1

    def _read_whitespace(self, text: str, start: int) -> int:
        end = len(text)
        stop = end if start + 1 == end else _BLANKS.match(text, start).end()  # type: ignore[union-attr]
        if stop < end and start and stop - start < RUNAWAY_WHITESPACE:
            return stop
        until = self._size if stop == end else self._offset(stop)
        since = until - stop + start
        if since == self._blanks[1]:
            since = self._blanks[0]
        self._blanks = (since, until)
        if until - since >= RUNAWAY_WHITESPACE and self.runaway_at is None:
            self.runaway_at = since + RUNAWAY_WHITESPACE - 1
        return stop

    def _read_value(self, text: str, at: int, char: str) -> int:
        if (self._credit > 0 or self._container is None) and (end := self._take_shortcut(text, at)) > at:
            return end
        if char == '"':
            self._begin("string", at)
            self._state = IN_STRING
            return self._read_string(text, at + 1)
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

    def _shortcut_credit(self, text: str) -> int:
        """No shortcut is taken where it would skip events, or might pass over runaway whitespace."""
        if self._events is not None:
            return 0
        for at in range(0, len(text) - RUNAWAY_WHITESPACE // 2, RUNAWAY_WHITESPACE // 2):
            if _HALF_RUNAWAY.match(text, at):
                return 0
        return len(text) * _SHORTCUT_CREDIT

    def _take_shortcut(self, text: str, at: int) -> int:
        if type(self._container) is list:
            return self._take_items(text, at)
        if self._container is None:
            allowed = self._credit or (len(text) < _SHORTCUT_MINIMUM and self._events is None)
            promising = allowed and text[at] + text.rstrip()[-1:] in ("{}", "[]")
        else:
            promising = text[at] == "{"
        if not promising:
            return at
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
        stop = text.find('"', start)
        piece, ending = (text[start:], OPEN) if stop < 0 else (text[start:stop], CLOSED)
        if "\\" in piece or not piece.isprintable():
            piece, stop, ending = read_string(text, start)
            if ending == OPEN:
                self._carry = text[stop:]
        in_key = self._state == IN_KEY
        if piece and not in_key:
            if self._events is not None and ending != CLOSED:
                self._progress()
            if self._checker and self._checker.watchers and (hit := self._checker.text(piece)):
                self._fail(hit[1], skip_characters(text, start, hit[0]))
        parts = self._parts
        if ending != CLOSED:
            parts.append(piece)
            if len(parts) > _MAX_PARTS or len(piece) > _MAX_PARTS:
                self._gather()
            if ending == BROKEN:
                reason = "an invalid escape" if text[stop] == "\\" else "a control character in a string"
                raise self._error(Problem.SYNTAX, reason, stop)
            return len(text)
        if self._string:
            parts.append(piece)
            piece, self._string = self._gather(), ""
        elif parts:
            piece = "".join(parts) + piece
            parts.clear()
        if in_key:
            self._end_key(piece, stop)
        else:
            self._end(piece, stop)
        return stop + 1

    def _gather(self) -> str:
        """The unfinished string. CPython grows it in place while this local is its only reference."""
        string, self._string = self._string, ""
        string += "".join(self._parts)
        self._parts.clear()
        self._string = string
        return string

    def _read_number(self, text: str, start: int, known: int) -> int:
        """Read a number whose first `known` characters have been seen before."""
        token: str = NUMBER_PREFIX.match(text, start)[0]  # type: ignore[index]
        stop = start + len(token)
        if self._plain or len(token) > MAX_NUMBER_LENGTH:
            self._inspect_number(token, start, known)
        self._carry = token
        if stop == len(text):
            if self._events is not None and len(token) > known:
                self._progress()
            return stop
        if text[stop] not in ",]} \t\n\r" or token[-1] > "9" or token[-1] < "0":
            raise self._error(Problem.SYNTAX, "a malformed number", stop)
        self._end_number(token, stop)
        self._carry = ""
        return stop

    def _inspect_number(self, token: str, start: int, known: int) -> None:
        allowed = token[: MAX_NUMBER_LENGTH + token.startswith("-")]
        digits = allowed.lower().partition("e")[0] if self._plain else allowed
        if self._checker and self._checker.watchers and (hit := self._checker.text(digits[known:])):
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
            self._has_decimals = True
        self._end(number, stop)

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
