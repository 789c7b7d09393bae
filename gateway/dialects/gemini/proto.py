"""Protobuf's JSON form: a field has two spellings, and one value may stand for a list of one."""

import re
from functools import cache
from typing import Any

from gateway.dialects.lenient import entries
from gateway.wire.documents import Json


@cache
def snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)


def field(message: Any, name: str) -> Any:
    if type(message) is not dict:
        return None
    value = message.get(name)
    return message.get(snake_case(name)) if value is None else value


def repeated(message: Any, name: str) -> list[Json]:
    value = field(message, name)
    return [value] if type(value) is dict else entries(value)
