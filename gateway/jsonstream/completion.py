"""Close a truncated document, for display. What was cut off cannot be known, so never act on the result."""

from .builder import COLON, IN_KEY, IN_LITERAL, IN_NUMBER, IN_STRING, KEY, VALUE
from .decoding import utf8_length
from .stream import Stream
from .tokens import WHITESPACE, read_number
from .vocabulary import ParseError, Problem


def complete_json(text: str) -> str:
    """The text as a whole document. A dangling escape or half-written member is dropped."""
    kept, suffix = _Closer().close(text)
    return kept + suffix


def closing_text(text: str) -> str:
    """What `complete_json` appends. Raises `ParseError` where it would have to drop something too."""
    kept, suffix = _Closer().close(text)
    if len(kept) < len(text):
        raise ParseError(Problem.TRUNCATED, "the text ends in something half-written", utf8_length(kept))
    return suffix


class _Closer(Stream):
    def __init__(self) -> None:
        super().__init__(events=False)

    def close(self, text: str) -> tuple[str, str]:
        """The part of the text to keep, and what to append to it."""
        self.push(text)
        if self._container is None and self._state not in (IN_STRING, IN_LITERAL, IN_NUMBER):
            self.finish()
            return text, ""
        if self._held and self._state not in (IN_STRING, IN_KEY):
            self.finish()
        kept, suffix = self._close_scalar(text)
        if not kept:
            self.finish()
        brackets = ("}" if type(container) is dict else "]" for container in reversed(self._containers()))
        return kept, suffix + "".join(brackets)

    def _close_scalar(self, text: str) -> tuple[str, str]:
        stable = text[: len(text) - len(self._carry) - len(self._held)]
        if self._state == IN_STRING:
            return stable, '"'
        if self._state == IN_LITERAL:
            return text, self._literal_so_far()[len(self._carry) :]
        if self._state == IN_NUMBER and (digits := self._carry.rstrip("+-.eE")):
            self._check_exponent(digits)
            return stable + digits, ""
        if self._state in (VALUE, IN_NUMBER, COLON, IN_KEY, KEY):
            return self._without_half_member(stable), ""
        return text, ""

    def _check_exponent(self, digits: str) -> None:
        try:
            read_number(digits)
        except OverflowError:
            self.push(" ")  # ends the number, which raises the parser's own error

    def _without_half_member(self, text: str) -> str:
        if type(self._container) is dict and self._state != KEY:
            end = len(text) if self._state == IN_KEY else text.rindex('"')
            start = text.rindex('"', 0, end)
            while text[start - 1] == "\\":  # quotes inside the key are escaped; its opening one is not
                start = text.rindex('"', 0, start)
            text = text[:start]
        return text.rstrip(WHITESPACE).removesuffix(",")
