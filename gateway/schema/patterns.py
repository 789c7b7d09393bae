"""Patterns, matched by the schema library only where the worst case is known to be short."""

from bisect import bisect_left
from functools import cached_property, lru_cache

import jsonschema_rs

from .errors import SchemaError, SchemaLimitError, TooCostlyError
from .regex import MAX_NESTING, NestingError, Syntax, is_anchored
from .regex_cost import backtracking_steps, size_of
from .values import without_surrogates

MAX_PATTERN_LENGTH = 20_000
MAX_PATTERN_BULK = 100_000  # states once repeats are written out; compiling takes time in proportion

CALL_BUDGET_NS = 100_000_000  # the worst case allowed for one call into the library
_NS_PER_THREAD = 20  # for each character, when the engine has to follow every thread
_NS_PER_CHARACTER = 3  # when the pattern is so small that the engine's automaton always fits its cache
_BULKY = 5_000  # past this, `{1,1000}` is read as `{1,}` on texts too short to tell them apart
_SMALL_PATTERN = 10
_NS_PER_BACKTRACK = 200
_ENGINE_BULK = 200  # what lies inside a lookaround, and what follows it, get engines of their own
_FOLDED_PER_STATE = 250
_NS_PER_STEP = 30
_CACHE_BYTES = 256 << 10  # of automaton states, for each pattern
_SIZE_LIMIT = 64 << 20  # never reached: MAX_PATTERN_BULK comes first


class Pattern:
    """One regular expression of a schema, and what it can cost."""

    def __init__(self, source: str) -> None:
        self.syntax = syntax = _parse(source)
        self.source = syntax.portable
        self.anchored = is_anchored(syntax.tree) and not syntax.has_flags
        size = size_of(syntax.tree)
        threads = size.threads if self.anchored and not size.looks else size.atoms
        small = size.atoms <= _SMALL_PATTERN and size.bulk < 100
        self.ns_per_character = _NS_PER_CHARACTER if small else _NS_PER_THREAD * (threads + 4)
        setup = syntax.folded // _FOLDED_PER_STATE + syntax.backtracks * _ENGINE_BULK
        self._size = size = size._replace(bulk=size.bulk + setup)
        relax = size.bulk > _BULKY and syntax.relaxed != self.source
        self._relaxed = Pattern(syntax.relaxed) if relax else None
        self.bulk: int = self._relaxed.bulk if self._relaxed else size.bulk
        # In a whole schema, the library takes a pattern that runs out of backtracking for one that fails.
        self.predictable = not (relax or syntax.backtracks)
        if self.bulk > MAX_PATTERN_BULK:
            raise SchemaLimitError(f"a pattern expands to more than {MAX_PATTERN_BULK:,} states")
        self._validators: dict[int, jsonschema_rs.Validator] = {}
        try:
            self._relaxed or self._validator(1)
        except ValueError:
            raise SchemaError("a pattern is not a valid regular expression") from None

    def matches(self, text: str) -> bool:
        """Search the text, or raise `TooCostlyError`."""
        if self._relaxed and len(text) <= self.syntax.relaxed_up_to:
            return self._relaxed.matches(text)
        if self.anchored and not self.syntax.doubt:
            text = text[: self._size.longest + 1]
        if len(text) * self.ns_per_character > CALL_BUDGET_NS or self._size.bulk > MAX_PATTERN_BULK:
            raise TooCostlyError
        text = without_surrogates(text)
        if not text.isascii() and len(text.encode()) * self.ns_per_character > CALL_BUDGET_NS:
            raise TooCostlyError
        return self._backtrack(text) if self.syntax.backtracks else self._validator(1).is_valid(text)

    @cached_property
    def _safe_length(self) -> int:
        """The longest text on which even trying every way is quick."""

        def too_slow(length: int) -> bool:
            steps = backtracking_steps(self.syntax.tree, length)[0] * (1 if self.anchored else length + 1)
            return steps * _NS_PER_STEP > CALL_BUDGET_NS

        return bisect_left(range(CALL_BUDGET_NS), True, key=too_slow) - 1

    def _backtrack_limit(self, length: int) -> int:
        if length <= self._safe_length:
            return CALL_BUDGET_NS
        steps = CALL_BUDGET_NS // (_NS_PER_BACKTRACK + min(length, self._size.scan) * self.ns_per_character)
        if not steps or (self._size.rescans and steps < length):
            raise TooCostlyError
        return 1 << ((steps.bit_length() - 1) & ~1)  # a power of four, so that few variants are compiled

    def _backtrack(self, text: str) -> bool:
        validator = self._validator(self._backtrack_limit(len(text)))
        try:
            validator.validate(text)
        except jsonschema_rs.ValidationError as error:
            if not isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Pattern):
                raise TooCostlyError from None
            return False
        return True

    def _validator(self, backtracks: int) -> jsonschema_rs.Validator:
        if self._relaxed:
            return _compile_bulky(self.source, backtracks)
        if backtracks not in self._validators:
            self._validators[backtracks] = _compile(self.source, backtracks)
        return self._validators[backtracks]


def _compile(source: str, backtracks: int) -> jsonschema_rs.Validator:
    options = regex_options(backtracks)
    return jsonschema_rs.Draft202012Validator({"pattern": source}, pattern_options=options, offline=True)


_compile_bulky = lru_cache(maxsize=4)(_compile)  # megabytes each, so not kept with their schemas


def regex_options(backtracks: int = 1) -> jsonschema_rs.FancyRegexOptions:
    return jsonschema_rs.FancyRegexOptions(backtracks, size_limit=_SIZE_LIMIT, dfa_size_limit=_CACHE_BYTES)


def _parse(source: str) -> Syntax:
    if len(source) > MAX_PATTERN_LENGTH:
        raise SchemaLimitError(f"a pattern is longer than {MAX_PATTERN_LENGTH:,} characters")
    try:
        return Syntax(without_surrogates(source))
    except NestingError:
        raise SchemaLimitError(f"a pattern nests groups more than {MAX_NESTING} deep") from None
