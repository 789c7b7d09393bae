"""Text of any length as a short excerpt around one marked place."""

import json
import secrets
from copy import deepcopy
from functools import reduce
from typing import Any
from urllib.parse import unquote

from gateway.jsonstream import ParseError, Problem, Stream
from gateway.wire.documents import Json
from gateway.wire.faults import printable

REACH = 10_000
"""The characters shown on each side of the mark."""

_BRANCHING = ("allOf", "anyOf", "oneOf")


def around_byte(text: str, offset: int | None) -> Json:
    """Marks the character that holds byte `offset` of the UTF-8, or the end if the text stops short of it."""
    if offset is None:
        return _excerpt("", None, text)
    data = text.encode(errors="surrogatepass")
    while 0 < offset < len(data) and data[offset] & 0xC0 == 0x80:
        offset -= 1
    start = len(data[:offset].decode(errors="surrogatepass"))
    return _excerpt(text[:start], text[start : start + 1], text[start + 1 :])


def cut_at(text: str) -> int | None:
    """Where a JSON text breaks off, if it does."""
    stream = Stream(events=False)
    try:
        stream.push(text)
        stream.finish()
    except ParseError as error:
        return error.offset if text and error.kind is Problem.TRUNCATED else None
    return None


def around_keyword(schema: Any, pointer: str, keyword: str | None) -> Json:
    """The schema laid out, with `keyword` marked if just one of them bears on the value at `pointer`."""
    try:
        schema, token = deepcopy(schema), secrets.token_hex()
        owners = _owners(schema, pointer, keyword) if keyword else []
        for owner in owners if len(owners) == 1 else []:
            members = [(token if name == keyword else name, value) for name, value in owner.items()]
            owner.clear()
            owner.update(members)
        before, found, after = _laid_out(schema).partition(token)
    except RecursionError:
        return _excerpt("", None, "(nested too deeply to show)")
    return _excerpt(before, keyword, after) if found else _excerpt("", None, before)


def _owners(root: Json, pointer: str, keyword: str) -> list[Json]:
    nodes = parents = _applying(root, [root])
    for name in _segments(pointer):
        parents, nodes = nodes, _applying(root, [_child(node, name) for node in nodes])
    # A forbidden key is the fault of the object around it.
    return [node for node in nodes if keyword in node] or [node for node in parents if keyword in node]


def _applying(root: Json, pending: list[Any]) -> list[Json]:
    """These schemas, and those that they refer to or branch into."""
    found: dict[int, Json] = {}
    while pending:
        node = pending.pop()
        if type(node) is dict and id(node) not in found:
            found[id(node)] = node
            pending += [each for name in _BRANCHING if type(node.get(name)) is list for each in node[name]]
            if type(reference := node.get("$ref")) is str and reference.partition("/")[0] == "#":
                pending.append(reduce(_member, _segments(unquote(reference)), root))
    return list(found.values())


def _child(node: Json, name: str) -> Any:
    listed = _member(node.get("properties"), name) or _member(node.get("prefixItems"), name)
    return listed or (name.isdecimal() and node.get("items")) or node.get("additionalProperties")


def _member(container: Any, name: str) -> Any:
    if type(container) is list:
        container = {str(position): each for position, each in enumerate(container)}
    return container.get(name) if type(container) is dict else None


def _segments(pointer: str) -> list[str]:
    return [each.replace("~1", "/").replace("~0", "~") for each in pointer.split("/")[1:]]


def _laid_out(value: Any, indent: str = "") -> str:
    """JSON with a line for each member, except that a list or object of plain values keeps to one."""
    members = value.values() if type(value) is dict else value if type(value) is list else ()
    if not any(type(each) in (dict, list) for each in members):
        return json.dumps(value, ensure_ascii=False)
    inner = indent + "  "
    lines = [_laid_out(each, inner) for each in members]
    if type(value) is dict:
        lines = [f"{_laid_out(name)}: {line}" for name, line in zip(value, lines, strict=True)]
    opening, closing = "{}" if type(value) is dict else "[]"
    return f"{opening}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{closing}"


def _excerpt(before: str, mark: str | None, after: str) -> Json:
    """An empty `mark` is the end of the text."""
    return {
        "skipped_before": max(0, len(before) - REACH),
        "before": _visible(before[-REACH:]),
        "mark": mark and printable(mark),
        "after": _visible(after[:REACH]),
        "skipped_after": max(0, len(after) - REACH),
    }


def _visible(text: str) -> str:
    """With escapes for what a browser would hide, or use to reorder its neighbours."""
    return "".join(each if each.isprintable() or each in "\n\t" else printable(each) for each in text)
