"""The provider APIs that callgate guards. A new one is a package here and a line in `DIALECTS`."""

import re

from gateway.dialects import anthropic, chat, gemini, responses
from gateway.dialects.base import Dialect, Target

__all__ = ["DIALECTS", "Dialect", "Target", "dialect_for"]

DIALECTS = {
    dialect.name: dialect
    for dialect in (
        chat.DIALECT,
        responses.DIALECT,
        anthropic.DIALECT,
        gemini.DIALECT,
    )
}

_ENDPOINTS = [
    (method, re.compile(f"(?:{pattern})/*$"), dialect)
    for dialect in DIALECTS.values()
    for method, pattern in (("POST", dialect.endpoint), ("GET", dialect.stored))
    if pattern
]


def dialect_for(method: str, path: str) -> Dialect | None:
    """The dialect spoken at a decoded path, if any."""
    path = path.lower()
    for its_method, pattern, dialect in _ENDPOINTS:
        if its_method == method and pattern.search(path):
            return dialect
    return None
