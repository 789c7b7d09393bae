"""Patterns, matched by the schema library only where the worst case is known to be short."""

from typing import NamedTuple

import jsonschema_rs

from .errors import SchemaError, SchemaLimitError, TooCostlyError
from .regex import (
    MAX_NESTING,
    UNBOUNDED,
    Anchor,
    Chars,
    Choice,
    Look,
    NestingError,
    Repeat,
    Syntax,
    Term,
    is_anchored,
)
from .values import without_surrogates

MAX_PATTERN_LENGTH = 20_000
MAX_PATTERN_BULK = 200_000  # states once repeats are written out; compiling takes time in proportion

CALL_BUDGET_NS = 100_000_000  # the worst case allowed for one call into the library
_NS_PER_THREAD = 15  # for each character, when the engine has to follow every thread
_NS_PER_CHARACTER = 3  # when the pattern is so small that the engine's automaton always fits its cache
_SMALL_PATTERN = 10
_NS_PER_BACKTRACK = 200
_SIZE_LIMIT = 64 << 20  # never reached: MAX_PATTERN_BULK comes first


class _Size(NamedTuple):
    atoms: int  # with counted repeats written out
    bulk: int
    threads: int  # how many atoms can be in play at once, given a single starting point
    shortest: int
    longest: int
    looks: bool = False
    scan: int = 0  # the most text that one step of a backtracking engine can read
    rescans: bool = False  # whether such a step sits in a loop that needs no backtracking


def _size(term: Term) -> _Size:
    match term:
        case Chars():
            return _Size(1, term.bulk, 1, 1, 1, scan=1)
        case Anchor():
            return _Size(0, 1, 0, 0, 0)
        case Look():
            return _size(term.body)._replace(shortest=0, looks=True)
        case Repeat():
            return _repeat_size(_size(term.body), term.least, term.most)
        case Choice():
            return _choice_size([_sequence_size(branch) for branch in term.branches])


def _repeat_size(body: _Size, least: int, most: int) -> _Size:
    copies = max(1, least if most == UNBOUNDED else most)
    atoms, longest = body.atoms * copies, min(body.longest * most, UNBOUNDED)
    threads = body.threads if body.shortest == body.longest or most == 1 else atoms
    scan = body.scan if body.looks else longest
    rescans = body.rescans or (body.looks and most > 1)
    return _Size(
        atoms, body.bulk * copies, threads, body.shortest * least, longest, body.looks, scan, rescans
    )


def _sequence_size(terms: tuple[Term, ...]) -> _Size:
    total = _Size(0, 1, 0, 0, 0)
    for part in map(_size, terms):
        one_start = total.shortest == total.longest
        total = _Size(
            total.atoms + part.atoms,
            total.bulk + part.bulk,
            max(total.threads, part.threads) if one_start else total.threads + part.atoms,
            total.shortest + part.shortest,
            total.longest + part.longest,
            total.looks or part.looks,
            total.scan + part.scan,
            total.rescans or part.rescans,
        )
    return total


def _choice_size(branches: list[_Size]) -> _Size:
    atoms, bulk, threads, shortest, longest, looks, scan, rescans = zip(*branches, strict=True)
    return _Size(
        sum(atoms), sum(bulk), sum(threads), min(shortest), max(longest), any(looks), max(scan), any(rescans)
    )


class Pattern:
    """One regular expression of a schema, and what it can cost."""

    def __init__(self, source: str) -> None:
        self.syntax = _parse(source)
        self.source = self.syntax.portable
        self.anchored = is_anchored(self.syntax.tree) and self.syntax.doubt != "an inline flag"
        self._size = size = _size(self.syntax.tree)
        self.bulk = size.bulk
        if size.bulk > MAX_PATTERN_BULK:
            raise SchemaLimitError(f"a pattern expands to more than {MAX_PATTERN_BULK:,} states")
        threads = size.threads if self.anchored and not size.looks else size.atoms
        small = size.atoms <= _SMALL_PATTERN and size.bulk < 100
        self.ns_per_character = _NS_PER_CHARACTER if small else _NS_PER_THREAD * (threads + 4)
        self._validators: dict[int, jsonschema_rs.Validator] = {}
        try:
            self._linear = self._validator(1)
        except ValueError:
            raise SchemaError("a pattern is not a valid regular expression") from None

    def matches(self, text: str) -> bool:
        """Search the text, or raise `TooCostlyError`."""
        read = min(len(text), self._size.longest) if self.anchored else len(text)
        if read * self.ns_per_character > CALL_BUDGET_NS:
            raise TooCostlyError
        if self.anchored and not self.syntax.doubt:
            text = text[: read + 1]
        text = without_surrogates(text)
        return self._backtrack(text) if self.syntax.backtracks else self._linear.is_valid(text)

    def _backtrack(self, text: str) -> bool:
        step = _NS_PER_BACKTRACK + min(len(text), self._size.scan) * self.ns_per_character
        steps = CALL_BUDGET_NS // step
        if not steps or (self._size.rescans and steps < len(text)):
            raise TooCostlyError
        # Powers of four, so that a pattern is compiled a few times at most.
        validator = self._validator(1 << ((steps.bit_length() - 1) & ~1))
        try:
            validator.validate(text)
        except jsonschema_rs.ValidationError as error:
            if not isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Pattern):
                raise TooCostlyError from None
            return False
        return True

    def _validator(self, backtracks: int) -> jsonschema_rs.Validator:
        if backtracks not in self._validators:
            self._validators[backtracks] = jsonschema_rs.Draft202012Validator(
                {"pattern": self.source}, pattern_options=regex_options(backtracks), offline=True
            )
        return self._validators[backtracks]


def regex_options(backtracks: int = 1) -> jsonschema_rs.FancyRegexOptions:
    return jsonschema_rs.FancyRegexOptions(backtrack_limit=backtracks, size_limit=_SIZE_LIMIT)


def _parse(source: str) -> Syntax:
    if len(source) > MAX_PATTERN_LENGTH:
        raise SchemaLimitError(f"a pattern is longer than {MAX_PATTERN_LENGTH:,} characters")
    try:
        return Syntax(without_surrogates(source))
    except NestingError:
        raise SchemaLimitError(f"a pattern nests groups more than {MAX_NESTING} deep") from None
