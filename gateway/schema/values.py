"""Facts about JSON values, found without recursion."""

import gc
import sys
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import orjson

KINDS: dict[type, str] = {
    dict: "object",
    list: "array",
    str: "string",
    int: "number",
    float: "number",
    Decimal: "number",
    bool: "boolean",
    type(None): "null",
}

UNKNOWN_SIZE = float("inf")
EXACT_FLOATS = 2**53  # from here up, a float is seldom the integer that it was written as

_STAND_INS = {code: code - 0xD800 + 0x10F000 for code in range(0xD800, 0xE000)}


def without_surrogates(text: str) -> str:
    """Swap each lone surrogate, which the schema library cannot read, for one private-use character."""
    try:
        text.isascii() or text.encode()
    except UnicodeEncodeError:
        return text.translate(_STAND_INS)
    return text


def measure(values: list[Any], max_levels: int = sys.maxsize) -> tuple[int, int]:
    """Count freshly parsed values and all those inside them, and the levels that they span."""
    count = levels = 0
    while values and levels < max_levels:
        count += len(values)
        levels += 1
        values = gc.get_referents(*values)  # the members of every list and dict, at C speed
    return count, levels


def pointer_to(tokens: Iterable[str | int]) -> str:
    """Spell a path as a JSON Pointer."""
    return "".join("/" + str(token).replace("~", "~0").replace("/", "~1") for token in tokens)


def tokens_of(pointer: str) -> list[str]:
    """Split a JSON Pointer into its keys and indexes."""
    if pointer and not pointer.startswith("/"):
        raise ValueError(f"a JSON Pointer is empty or starts with '/', unlike {pointer!r}")
    return [token.replace("~1", "/").replace("~0", "~") for token in pointer.split("/")[1:]]


def member(container: Any, token: str) -> Any:
    """Follow one step of a JSON Pointer, or raise `KeyError`."""
    if type(container) is dict:
        return container[token]
    is_index = token.isascii() and token.isdigit() and len(token) < 20 and token == str(int(token))
    if type(container) is list and is_index and int(token) < len(container):
        return container[int(token)]
    raise KeyError(token)


def exact(number: int | float | Decimal) -> Decimal:
    """The number as it was written: a float stands for its shortest spelling."""
    return Decimal(repr(number) if type(number) is float else number)


def text_size(value: Any) -> float:
    """The length of a value's text, or infinity if it holds what the library cannot be timed on."""
    try:
        return len(orjson.dumps(value))
    except TypeError:  # huge numbers, lone surrogates and deep nesting
        return UNKNOWN_SIZE


def fingerprint(value: Any) -> str:
    """A text that two values share exactly when JSON Schema calls them equal."""
    parts = []
    pending = [value]
    while pending:
        value = pending.pop()
        kind = KINDS[type(value)]
        if kind == "string":
            parts.append(f'"{len(value)}:{value}')
        elif kind == "number":
            parts.append(_number_fingerprint(value))
        elif kind == "array":
            parts.append(f"[{len(value)}")
            pending += value
        elif kind == "object":
            parts.append(f"{{{len(value)}")
            for key in sorted(value):
                pending += (key, value[key])
        else:
            parts.append(str(value))
    return ",".join(parts)


def _number_fingerprint(number: int | float | Decimal) -> str:
    if not number:
        return "0"
    mantissa, _, exponent = f"{exact(number):e}".partition("e")
    return f"{mantissa.replace('.', '').rstrip('0')}e{exponent}"
