"""The syntax of ECMA-262 patterns, as a tree from which to tell their cost and what they exclude."""

import re
from dataclasses import dataclass
from typing import TypeAlias

Ranges: TypeAlias = tuple[tuple[int, int], ...]

UNBOUNDED = 1 << 40
MAX_NESTING = 50

_LARGE_COUNT = 50
_LAST = 0x10FFFF
_EVERYTHING: Ranges = ((0, _LAST),)
_LINE_BREAKS: Ranges = ((10, 10), (13, 13), (0x2028, 0x2029))
_SPACES = (9, 10, 11, 12, 13, 32, 0xA0, 0x1680, *range(0x2000, 0x200B), 0x2028, 0x2029, 0x202F, 0x205F)
_CLASSES: dict[str, Ranges] = {
    "d": ((48, 57),),
    "w": ((48, 57), (65, 90), (95, 95), (97, 122)),
    "s": tuple((code, code) for code in (*_SPACES, 0x3000, 0xFEFF)),
}
_CONTROLS = {"t": 9, "n": 10, "v": 11, "f": 12, "r": 13}
_QUANTIFIER = re.compile(r"(?:([*+?])|\{([0-9]{1,12})(,([0-9]{0,12}))?\})\??")
_GROUP = re.compile(r"\((?:\?(?:(?P<look><?[=!])|:|P?<\w+>|(?P<flags>[a-zA-Z-]*:?)))?")
_LAYOUT = re.compile(r"(?:[ \t\n\r]|#.*)+")
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|[pPu]\{[^}]*\}|k<\w+>|.?)", re.DOTALL)


@dataclass(frozen=True, eq=False, slots=True)
class Chars:
    """One character out of a set. `bulk` is roughly how many states an engine spends on it."""

    ranges: Ranges
    bulk: int = 1


@dataclass(frozen=True, eq=False, slots=True)
class Anchor:
    at_start: bool


@dataclass(frozen=True, eq=False, slots=True)
class Choice:
    branches: tuple[tuple["Term", ...], ...]


@dataclass(frozen=True, eq=False, slots=True)
class Repeat:
    body: "Term"
    least: int
    most: int


@dataclass(frozen=True, eq=False, slots=True)
class Look:
    """Whatever needs a backtracking engine: a lookaround, a word boundary or a backreference."""

    body: "Term"


Term: TypeAlias = Chars | Anchor | Choice | Repeat | Look

_UNKNOWN_CHARACTER = Chars(_EVERYTHING, 4)


class NestingError(Exception):
    """Groups are nested deeper than `MAX_NESTING`."""


class Syntax:
    """A parsed pattern. Any text gives a tree: the schema library says whether it is a valid pattern.

    `doubt` names the first construct whose meaning the tree does not capture. `portable` is the source,
    respelled where the library would refuse or misread what browsers and Python accept.
    `relaxed` also lifts large upper counts. It means the same on texts no longer than `relaxed_up_to`.
    """

    def __init__(self, source: str) -> None:
        self.doubt = ""
        self.backtracks = 0  # how many constructs need a backtracking engine
        self.has_flags = False
        self.folded = 0  # characters in the sets that `(?i)` makes an engine go through one by one
        self.relaxed_up_to = UNBOUNDED
        self._source = source
        self._at = 0
        self._flags: set[str] = set()  # those in force at this point
        self._respellings: list[tuple[int, int, str]] = []
        self._counts: list[tuple[int, int, str]] = []
        self.tree = self._choice(0)
        self.portable = _edited(source, self._respellings)
        self.relaxed = _edited(source, self._respellings + self._counts)

    def _peek(self, count: int = 1) -> str:
        return self._source[self._at : self._at + count]

    def _skip_layout(self) -> str:
        """Pass the spaces and comments of `(?x)`, which could hide a costly part, and peek."""
        if "x" in self._flags and (layout := _LAYOUT.match(self._source, self._at)):
            self._at = layout.end()
        return self._peek()

    def _take(self, text: str) -> bool:
        found = self._source.startswith(text, self._at)
        self._at += len(text) * found
        return found

    def _suspect(self, construct: str) -> None:
        self.doubt = self.doubt or construct

    def _look(self, construct: str, body: Term) -> Look:
        self._suspect(construct)
        self.backtracks += 1
        return Look(body)

    def _fold(self, chars: Chars) -> Chars:
        if "i" in self._flags:
            count = sum(abs(high - low) for low, high in chars.ranges)
            self.folded += count + 4 * min(count, 0x10000)  # most letters with a case are in the first plane
        return chars

    def _choice(self, depth: int) -> Choice:
        if depth > MAX_NESTING:
            raise NestingError
        branches: list[list[Term]] = [[]]
        while self._skip_layout() and not (depth and self._take(")")):
            if self._take("|"):
                branches.append([])
            else:
                branches[-1].append(self._quantified(self._atom(depth)))
        return Choice(tuple(map(tuple, branches)))

    def _quantified(self, term: Term) -> Term:
        self._skip_layout()
        found = _QUANTIFIER.match(self._source, self._at)
        if not found:
            return term
        self._at = found.end()
        sign, least, comma, most = found.groups()
        if sign:
            return Repeat(term, int(sign == "+"), 1 if sign == "?" else UNBOUNDED)
        if most and int(most) >= max(_LARGE_COUNT, int(least)):
            self._counts.append((*found.span(4), ""))
            self.relaxed_up_to = min(self.relaxed_up_to, int(most))
        return Repeat(term, int(least), int(most or UNBOUNDED) if comma else int(least))

    def _atom(self, depth: int) -> Term:
        char = self._peek()
        if char == "(":
            return self._group(depth)
        if char == "\\":
            escaped = self._escape(in_class=False)
            return self._fold(escaped) if isinstance(escaped, Chars) else escaped
        if char in "*+?" or _QUANTIFIER.match(self._source, self._at):
            self._look("a quantifier with nothing to repeat", Chars(()))
        elif char in "{}]":
            self._respellings.append((self._at, self._at, "\\"))
        self._at += 1
        if char in "^$":
            return Anchor(char == "^")
        if char == "[":
            return self._class()
        return self._dot() if char == "." else _single(ord(char))

    def _dot(self) -> Chars:
        if "s" not in self._flags:
            return Chars(_complement(_LINE_BREAKS), 12)
        # The library ignores `(?s)`, and would be slow to fold the case of every character.
        self._respellings.append((self._at - 1, self._at, r"(?-i:[\s\S])"))
        return Chars(_EVERYTHING, 40)

    def _group(self, depth: int) -> Term:
        opening = _GROUP.match(self._source, self._at)
        assert opening
        self._at = opening.end()
        flags, outside = opening["flags"], self._flags
        if flags is not None:
            self._suspect("an inline flag")
            self.has_flags = True
            on, _, off = flags.partition("-")
            self._flags = outside.union(on).difference(off)
        body = self._choice(depth + 1)
        if flags is None or flags.endswith(":"):  # a bare `(?s)` lasts to the end of the group around it
            self._flags = outside
        return self._look("a lookaround", body) if opening["look"] else body

    def _escape(self, in_class: bool) -> Chars | Look:
        found = _ESCAPE.match(self._source, self._at)
        assert found
        self._at = found.end()
        letter, digits = found[0][1:2], found[1] or found[2]
        if digits and not 0xD800 <= int(digits, 16) < 0xE000:
            return _single(int(digits, 16))
        if letter in _CONTROLS:
            return _single(_CONTROLS[letter])
        if letter in _CLASSES:
            return Chars(_CLASSES[letter], 16 if letter == "s" else 1)
        if letter in ("D", "W", "S"):
            return Chars(_complement(_CLASSES[letter.lower()]), 24)
        if letter and not letter.isalnum():
            if letter in "<>" or not letter.isascii():  # the library sees a word's edge, or an error
                self._respellings.append((*found.span(), rf"\u{{{ord(letter):x}}}"))
            return _single(ord(letter))
        if not in_class and letter == "Z":  # Python's end of the text
            self._respellings.append((*found.span(), r"\z"))
        if not in_class and letter in ("b", "B"):
            return self._look("a word boundary", Chars(()))
        if not in_class and letter in tuple("123456789k"):
            return self._look("a backreference", Repeat(Chars(_EVERYTHING), 0, UNBOUNDED))
        self._suspect(f"the escape \\{letter}")
        return Chars(_EVERYTHING, 400) if letter in ("p", "P") else _UNKNOWN_CHARACTER

    def _class(self) -> Chars:
        negated = self._take("^")
        members = []
        while self._peek() and not self._take("]"):
            members.append(self._fold(self._class_range()))
        ranges = tuple(sorted(span for chars in members for span in chars.ranges))
        bulk = sum(chars.bulk for chars in members if chars.bulk > 1) + 1 + len(members) // 4
        return Chars(_complement(ranges), bulk + 12) if negated else Chars(ranges, bulk)

    def _class_range(self) -> Chars:
        low = self._class_member()
        if self._peek() != "-" or self._peek(2) in ("-]", "-"):
            return low
        hyphen = self._at
        self._at += 1
        high = self._class_member()
        if _is_single(low) and _is_single(high):
            return Chars(((low.ranges[0][0], high.ranges[0][0]),), high.bulk**2)
        if _UNKNOWN_CHARACTER not in (low, high):
            self._respellings.append((hyphen, hyphen, "\\"))
        return Chars((*low.ranges, (45, 45), *high.ranges), low.bulk + high.bulk)

    def _class_member(self) -> Chars:
        char = self._peek()
        if char == "\\":
            escaped = self._escape(in_class=True)
            assert isinstance(escaped, Chars)
            return escaped
        if self._peek(2) in ("[:", "&&", "--", "~~"):
            self._suspect("a set operation")
        self._at += 1
        return _single(ord(char))


def _edited(source: str, edits: list[tuple[int, int, str]]) -> str:
    for start, end, replacement in sorted(edits, reverse=True):
        source = source[:start] + replacement + source[end:]
    return source


def _single(code: int) -> Chars:
    return Chars(((code, code),), 1 if code < 128 else 3)


def _is_single(chars: Chars) -> bool:
    return len(chars.ranges) == 1 and chars.ranges[0][0] == chars.ranges[0][1]


def _complement(ranges: Ranges) -> Ranges:
    gaps = []
    start = 0
    for low, high in ranges:
        if low > start:
            gaps.append((start, low - 1))
        start = max(start, high + 1)
    return (*gaps, (start, _LAST)) if start <= _LAST else tuple(gaps)


def is_anchored(term: Term) -> bool:
    """Whether every match starts at the start of the text."""
    if isinstance(term, Choice):
        return all(branch and is_anchored(branch[0]) for branch in term.branches)
    return isinstance(term, Anchor) and term.at_start
