"""Recognising a request without keeping it: a digest for each field, and for each item or member of one.

How a digest is made is a part of the format. Change it, and no committed recording matches any more.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from gateway.dialects import Target
from gateway.wire import documents
from gateway.wire.documents import Json
from gateway.wire.writing import written

QUERY = "$query"
WHOLE_BODY = "$body"
"""Stands for all the fields of a body that is not a JSON object."""

# A list of token numbers would make a manifest larger than its request. A longer value has one digest.
_MAX_PARTS = 4096
_PLAIN_NAME = re.compile(r"[\w-]{1,64}", re.ASCII)
# Not taken from the dialects, whose patterns may change. The leftmost match keeps the model or the thread.
_KNOWN_ENDING = re.compile(
    r"(?:/models/.+|/chat/+completions|/responses(?:/+[^/]+)?|(?:/threads/[^/]+)?/messages"
    r"|:(?:stream)?(?:generatecontent|rawpredict))$",
    re.IGNORECASE,
)
_UP_TO_VERSION = re.compile(r"^.*?/v\d+(?:(?:alpha|beta)\d*)?(?=/|$)")
_KEY_PARAMETER = re.compile(r"(?:.*[_-]|api)?(?:key|sig|signature)|(?:access_|auth_)?token", re.IGNORECASE)
_MCP_CREDENTIALS = frozenset(["authorization", "authorization_token", "headers"])

Digests = str | list[str] | dict[str, str]


@dataclass(frozen=True, slots=True)
class Fingerprint:
    method: str
    endpoint: str
    """The end of the path, which does not depend on how the base URL was written."""
    fields: dict[str, Digests]

    @classmethod
    def of(cls, method: str, target: Target, body: bytes) -> Self:
        fields = _body_fields(body)
        if query := sorted(pair for pair in target.query.items() if not _KEY_PARAMETER.fullmatch(pair[0])):
            fields[QUERY] = _digest(query)
        return cls(method, _endpoint(target.path), fields)

    @classmethod
    def from_json(cls, stored: Json) -> Self:
        return cls(stored["method"], stored["endpoint"], stored["fields"])

    def as_json(self) -> Json:
        return {
            "method": self.method,
            "endpoint": self.endpoint,
            "fingerprint": self.key,
            "fields": self.fields,
        }

    @property
    def key(self) -> str:
        return _digest([self.method, self.endpoint, self.fields], length=32)

    def without(self, ignored: Iterable[str]) -> Self:
        """Each of `ignored` is a field, or a field and its member or position: `user`, `messages.0`."""
        fields = dict(self.fields)
        for name, _, part in (each.partition(".") for each in ignored):
            digests = fields.get(name)
            if not part:
                fields.pop(name, None)
            elif isinstance(digests, list | dict):
                fields[name] = {other: each for other, each in _by_name(digests).items() if other != part}
                if not fields[name]:
                    del fields[name]
        return replace(self, fields=fields)

    def differences(self, recorded: "Fingerprint") -> list[str]:
        """How this request's fields differ from the recorded ones, named as `without` takes them."""
        return list(_differences("", self.fields, recorded.fields))


def _differences(prefix: str, sent: Json, recorded: Json) -> Iterator[str]:
    for name in {**sent, **recorded}:
        ours, theirs = sent.get(name), recorded.get(name)
        if ours == theirs:
            continue
        if ours is None or theirs is None:
            yield f"{prefix}{name} is {'missing' if ours is None else 'new'}"
        elif type(ours) is str or type(ours) is not type(theirs):
            yield f"{prefix}{name} differs"
        else:
            yield from _differences(f"{name}.", _by_name(ours), _by_name(theirs))


def _by_name(digests: list[str] | dict[str, str]) -> dict[str, str]:
    return digests if isinstance(digests, dict) else {str(at): each for at, each in enumerate(digests)}


def _endpoint(path: str) -> str:
    path = path.rstrip("/")
    known = _KNOWN_ENDING.search(path)
    return known[0] if known else _UP_TO_VERSION.sub("", path)


def _body_fields(body: bytes) -> dict[str, Digests]:
    with suppress(ValueError, RecursionError):
        request = documents.load_exact(body, lazy=True)
        if type(request) is dict and len(request) <= _MAX_PARTS:
            fields = _without_credentials(request)
            return {_name(name): _digests(value, len(body)) for name, value in fields.items()}
    if body.startswith(b"--"):  # a multipart form, whose boundary is random
        body = body.replace(body[: body.find(b"\r\n")], b"--")
    return {WHOLE_BODY: hashlib.sha256(body).hexdigest()[:16]} if body else {}


def _without_credentials(request: Json) -> Json:
    """Those of MCP servers travel in the body, and differ between a laptop and CI like any other key."""
    request.pop("api_key", None)
    for name in ("tools", "mcp_servers"):
        for entry in request[name] if type(request.get(name)) is list else []:
            if type(entry) is not dict:
                continue
            if name == "mcp_servers" or entry.get("type") == "mcp":
                _drop_credentials(entry)
            _drop_credentials(entry.get("mcpServers") or entry.get("mcp_servers"))
    return request


def _drop_credentials(value: Any) -> None:
    if type(value) is dict:
        for name in _MCP_CREDENTIALS:
            value.pop(name, None)
        value = list(value.values())
    for each in value if type(value) is list else []:
        _drop_credentials(each)


def _digests(value: Any, source_size: int) -> Digests:
    if type(value) is list and len(value) <= _MAX_PARTS:
        return [_digest(each, source_size) for each in value]
    if type(value) is dict and len(value) <= _MAX_PARTS:
        return {_name(name): _digest(each, source_size) for name, each in value.items()}
    return _digest(value, source_size)


def _name(name: str) -> str:
    """A name that is no identifier may be the user's own text."""
    return name if _PLAIN_NAME.fullmatch(name) else _digest(name)


def _digest(value: Any, source_size: int = 0, length: int = 16) -> str:
    # The standard library's spelling of numbers is fixed, where orjson's has changed between releases.
    digest = hashlib.sha256()
    for chunk in written(value, source_size, sort_keys=True):
        digest.update(chunk)
    return digest.hexdigest()[:length]
