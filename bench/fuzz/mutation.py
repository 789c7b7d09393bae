"""Mutations that leave JSON well-formed, so that an input gets past the syntax to the logic behind it."""

import ast
import json
import random
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from bench.fuzz.inputs import FRAME_END

ODD_VALUES = [
    None,
    True,
    False,
    0,
    1,
    2,
    -1,
    1.5,
    1e300,
    2**64,
    "",
    " ",
    "{}",
    "null",
    "\ud83d",
    [],
    {},
    [{}],
]
SEPARATORS = [(",", ":"), (",", ":"), (", ", ": ")]

_DECODER = json.JSONDecoder()


def words_in(package: Path) -> list[str]:
    """The short string constants in a package's source: the keys and kinds that it looks for."""
    nodes = (node for file in package.rglob("*.py") for node in ast.walk(ast.parse(file.read_text())))
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    return sorted(
        {each for each in constants if type(each) is str and re.fullmatch(r"[\w.$/:#-]{1,50}", each)}
    )


class Mutator:
    def __init__(self, seeds: Iterable[bytes], words: list[str]) -> None:
        self._words = words
        self._rng = random.Random()
        self._frames: list[bytes] = []
        self._members: list[tuple[str, str]] = []
        for seed in seeds:
            self._frames += FRAME_END.split(seed.split(b"\n", 2)[2])
            for line in seed.splitlines():
                with suppress(ValueError):
                    self._members += _members(_split(line)[1])

    def mutate(self, data: bytes, seed: int) -> bytes:
        self._rng.seed(seed)
        for _ in range(self._rng.choice([1, 1, 2, 4])):
            change = self._change_frames if self._rng.random() < 0.2 else self._change_line
            with suppress(ValueError, RecursionError):
                data = change(data)
        return data

    def _change_frames(self, data: bytes) -> bytes:
        options, head, body = data.split(b"\n", 2)
        frames, rng = FRAME_END.split(body), self._rng
        at = rng.randrange(len(frames))
        match rng.randrange(5):
            case 0:
                del frames[at]
            case 1:
                frames[at] *= rng.choice([2, 5])
            case 2:
                frames.insert(rng.randrange(len(frames)), frames.pop(at))
            case 3:
                frames.insert(at, rng.choice(self._frames))
            case _:
                options = options[:1] + str(rng.randrange(10)).encode()
        return b"\n".join([options, head, b"".join(frames)])

    def _change_line(self, data: bytes) -> bytes:
        lines, rng = data.split(b"\n"), self._rng
        at = rng.choice([at for at, line in enumerate(lines) if b"{" in line] or [0])
        before, value, after = _split(lines[at])
        self._change_value(value)
        lines[at] = (before + json.dumps(value, separators=rng.choice(SEPARATORS)) + after).encode()
        return b"\n".join(lines)

    def _change_value(self, value: Any) -> None:
        rng = self._rng
        container = rng.choice(list(_containers(value)))
        keys = list(container if type(container) is dict else range(len(container)))
        move = rng.randrange(5) if keys else 0
        if move >= 3:
            container[rng.choice(keys)] = self._value()
        elif move == 2:
            del container[rng.choice(keys)]
        elif type(container) is list:
            container.append(json.loads(json.dumps(rng.choice(container))) if move else self._value())
        elif move:
            key, text = rng.choice(self._members)
            container[key] = json.loads(text)
        else:
            container[rng.choice(self._words)] = self._value()

    def _value(self) -> Any:
        rng = self._rng
        match rng.randrange(8):
            case 0 | 1 | 2:
                return json.loads(json.dumps(rng.choice(ODD_VALUES)))
            case 3 | 4:
                return rng.choice(self._words)
            case 5:
                return rng.choice([{rng.choice(self._words): self._value()}, [self._value()]])
        return json.loads(rng.choice(self._members)[1])


def _split(line: bytes) -> tuple[str, Any, str]:
    """The first JSON object on a line, with the text around it."""
    text = line.decode()
    start = text.index("{")
    value, end = _DECODER.raw_decode(text, start)
    return text[:start], value, text[end:]


def _containers(value: Any) -> Iterator[Any]:
    if type(value) in (dict, list):
        yield value
        for item in value.values() if type(value) is dict else value:
            yield from _containers(item)


def _members(value: Any) -> list[tuple[str, str]]:
    objects = (each for each in _containers(value) if type(each) is dict)
    return [(key, json.dumps(item)) for each in objects for key, item in each.items()]
