"""Judge a complete value in short steps, and say where it is at fault.

Each step is a generator that yields the questions it needs answered, so depth costs no recursion.
Answers about subschemas that can be reached twice are remembered, so fan-out is never exponential.
"""

from collections.abc import Generator
from typing import Any, NamedTuple, TypeAlias

from .assertions import missing_key, tests_for
from .library import Library
from .nodes import Node
from .values import KINDS, UNKNOWN_SIZE, text_size

_BATCH = 256  # items of a long array that go to the library together


class Fault(NamedTuple):
    """A failed keyword, the path to the value that failed it, and for `required` the missing key."""

    keyword: str
    path: tuple[str | int, ...] = ()
    detail: str = ""


Steps: TypeAlias = Generator[tuple[Node, Any], Fault | None, Fault | None]

FALSE_SCHEMA = Fault("false")


def own_fault(node: Node, value: Any) -> Fault | None:
    """Apply the keywords that involve no subschema."""
    if node.never:
        return FALSE_SCHEMA
    for keyword, test in tests_for(node, KINDS[type(value)]):
        if not test(value):
            return Fault(keyword, (), missing_key(node, keyword, value))
    return None


def _inside(token: str | int, keyword: str, fault: Fault) -> Fault:
    if fault is FALSE_SCHEMA:
        return Fault(keyword, (token,))
    return Fault(fault.keyword, (token, *fault.path), fault.detail)


class Judge:
    """Judges values of one document, which must not change while the judge lives."""

    __slots__ = ("_answers", "_library")

    def __init__(self, library: Library) -> None:
        self._library = library
        self._answers: dict[tuple[Node, int], tuple[Fault | None, Any]] = {}

    def fault(self, node: Node, value: Any, size: float = UNKNOWN_SIZE) -> Fault | None:
        """The first fault of a value whose text is at most `size` long. May raise `TooCostlyError`."""
        verdict = self._library.verdict(node, value, size)
        if verdict:
            return None
        found = self._run(node, value)
        return found or (None if verdict is None else Fault("schema"))

    def _run(self, node: Node, value: Any) -> Fault | None:
        stack: list[tuple[Steps, Node, Any]] = []
        while True:
            if value is None and node.nullable:
                answer = None
            elif node.shared and (node, id(value)) in self._answers:
                answer = self._answers[node, id(value)][0]
            elif not (answer := own_fault(node, value)) and (node.one or node.many or node.named):
                stack.append((self._apply(node, value), node, value))
            while stack:
                try:
                    node, value = stack[-1][0].send(answer)
                    break
                except StopIteration as finished:
                    answer = finished.value
                    _, node, value = stack.pop()
                    if node.shared:
                        self._answers[node, id(value)] = answer, value  # held, so that its id stays its own
            else:
                return answer

    def _apply(self, node: Node, value: Any) -> Steps:
        fault = None
        if type(value) is dict:
            fault = yield from _members(node, value)
        elif type(value) is list:
            fault = (yield from self._items(node, value)) or (yield from _contains(node, value))
        if node.many and not fault:
            fault = yield from _branches(node, value)
        if node.one and not fault:
            fault = (yield from _conditions(node, value)) or (yield from _unevaluated(node, value))
        return fault

    def _items(self, node: Node, items: list[Any]) -> Steps:
        prefix = len(node.many.get("prefixItems", ()))
        for start in range(0, len(items) if "items" in node.one else min(prefix, len(items)), _BATCH):
            batch = items[start : start + _BATCH]
            if start >= prefix and len(batch) > 8 and self._accepts_each(node.one["items"], batch):
                continue
            for index, item in enumerate(batch, start):
                for keyword, child in node.for_item(index):
                    if fault := (yield child, item):
                        return _inside(index, keyword, fault)
        return None

    def _accepts_each(self, node: Node, batch: list[Any]) -> bool | None:
        return self._library.verdict(node, batch, text_size(batch), each=True)


def _members(node: Node, members: dict[str, Any]) -> Steps:
    names = node.one.get("propertyNames")
    for key, value in members.items():
        if names and (yield names, key):
            return Fault("propertyNames", (key,))
        for keyword, child in node.for_member(key):
            if fault := (yield child, value):
                return _inside(key, keyword, fault)
    for key, child in node.named.get("dependentSchemas", {}).items():
        if key in members and (fault := (yield child, members)):
            return Fault("dependentSchemas") if fault is FALSE_SCHEMA else fault
    return None


def _contains(node: Node, items: list[Any]) -> Steps:
    if "contains" not in node.one:
        return None
    count = 0
    for item in items:
        count += not (yield node.one["contains"], item)
    if count < node.assertions.get("minContains", 1):
        return Fault("minContains" if "minContains" in node.assertions else "contains")
    return Fault("maxContains") if count > node.assertions.get("maxContains", count) else None


def _branches(node: Node, value: Any) -> Steps:
    for child in node.many.get("allOf", ()):
        if fault := (yield child, value):
            return fault
    for keyword in ("anyOf", "oneOf"):
        passed = 0
        faults = set()
        for child in node.many.get(keyword, ()):
            if fault := (yield child, value):
                faults.add(fault)
            elif (passed := passed + 1) > 1:
                return Fault("oneOf")
            elif keyword == "anyOf":
                break
        if faults and not passed:
            return faults.pop() if len(faults) == 1 else Fault(keyword)
    return None


def _conditions(node: Node, value: Any) -> Steps:
    if "not" in node.one and not (yield node.one["not"], value):
        return Fault("not")
    if "if" in node.one:
        keyword = "else" if (yield node.one["if"], value) else "then"
        if keyword in node.one and (fault := (yield node.one[keyword], value)):
            return Fault(keyword) if fault is FALSE_SCHEMA else fault
    return None


def _unevaluated(node: Node, value: Any) -> Steps:
    keyword = "unevaluatedProperties" if type(value) is dict else "unevaluatedItems"
    if keyword not in node.one or type(value) not in (dict, list):
        return None
    applied = yield from _applied_in_place(node, value)
    if any(keyword in other.one for other in applied[1:]):
        return None
    for token, item in value.items() if type(value) is dict else enumerate(value):
        for other in applied:
            if other.for_member(token) if type(token) is str else other.for_item(token):
                break
            if type(token) is int and "contains" in other.one and not (yield other.one["contains"], item):
                break
        else:
            if fault := (yield node.one[keyword], item):
                return _inside(token, keyword, fault)
    return None


def _applied_in_place(root: Node, value: Any) -> Generator[tuple[Node, Any], Fault | None, list[Node]]:
    """The node, and each subschema that held for this same value."""
    applied = [root]
    seen = {root}
    for node in applied:
        candidates = [
            child for keyword in ("allOf", "anyOf", "oneOf") for child in node.many.get(keyword, ())
        ]
        if type(value) is dict:
            candidates += [sub for key, sub in node.named.get("dependentSchemas", {}).items() if key in value]
        if "if" in node.one:
            keywords = ("else",) if (yield node.one["if"], value) else ("if", "then")
            candidates += [node.one[keyword] for keyword in keywords if keyword in node.one]
        for child in candidates:
            if child not in seen and not (yield child, value):
                applied.append(child)
            seen.add(child)
    return applied
