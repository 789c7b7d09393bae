"""From a request's path to its upstream, and to the path below that upstream's base."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from gateway.dialects import Dialect, dialect_for
from gateway.server.errors import RejectedError
from gateway.settings import Upstream
from gateway.settings.model import ROOT_UPSTREAM

# Upstreams differ in what they decode and what they take for a separator, so every reading counts.
_PARENT_SEGMENT = re.compile(r"(?:^|[/\\])\.\.?(?:$|[/\\;?#\x00-\x20])")


@dataclass(frozen=True, slots=True)
class Route:
    upstream: Upstream
    path: str
    """Decoded, and without the upstream's name."""
    url: str
    """Where the request goes, still encoded and without its query."""
    dialect: Dialect | None


def find_route(upstreams: Mapping[str, Upstream], method: str, raw_path: str) -> Route:
    path = unquote(raw_path)
    if not raw_path.startswith("/") or _PARENT_SEGMENT.search(unquote(unquote(path))):
        raise RejectedError(400, "invalid_path", "a path must begin with / and have no . or .. segment")
    name = raw_path[1:].partition("/")[0]
    if name in upstreams and name != ROOT_UPSTREAM:
        raw_path, path = raw_path[len(name) + 1 :], path[len(name) + 1 :]
    else:
        name = ROOT_UPSTREAM
    if name not in upstreams:
        served = ", ".join(f"/{each}" for each in upstreams)
        raise RejectedError(
            404,
            "unknown_upstream",
            f"the path must begin with one of {served}; for another server, start with --upstream URL",
        )
    upstream = upstreams[name]
    if upstream.url.endswith("/v1") and (raw_path + "/").startswith("/v1/"):
        raw_path = raw_path.removeprefix("/v1")
    url = upstream.url + raw_path
    # The upstream's own path may be a part of the endpoint's name.
    return Route(upstream, path, url, dialect_for(method, unquote(url)))


def base_url(origin: str, upstream: Upstream) -> str:
    """What a user gives an SDK to reach this upstream through the gateway at `origin`."""
    prefix = "" if upstream.name == ROOT_UPSTREAM else f"/{upstream.name}"
    return origin + prefix + ("/v1" if upstream.url.endswith("/v1") else "")
