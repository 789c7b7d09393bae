"""Which headers and query parameters cross the gateway, and which credentials go with them."""

from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import unquote_plus, urlencode

from aiohttp import web
from multidict import CIMultiDict

from gateway.server.access import KEY_HEADERS, KEY_PARAMETER, TOKEN_HEADER, Access
from gateway.server.bodies import ENCODINGS
from gateway.server.errors import REASON_HEADER
from gateway.server.routing import Route

_HOP_BY_HOP = (
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
)
_NOT_SENT = frozenset([*_HOP_BY_HOP, "host", "content-length", "expect", TOKEN_HEADER])
# Alt-Svc would invite a client to go around the gateway.
_NOT_RETURNED = frozenset([*_HOP_BY_HOP, "alt-svc", REASON_HEADER])
_KEY_HEADER_BY_DIALECT = {"anthropic": "x-api-key", "gemini": "x-goog-api-key"}


def request_headers(request: web.BaseRequest, route: Route, access: Access) -> CIMultiDict[str]:
    headers = _end_to_end(request.headers, _NOT_SENT)
    headers["Accept-Encoding"] = _decodable(headers.get("Accept-Encoding", ""))
    key = route.upstream.api_key
    used = [name for name in KEY_HEADERS if name in headers]
    for name in used:
        if key or any(map(access.is_token, headers.getall(name))):
            del headers[name]
    if key:
        # The SDK knows how its provider wants the key, so it goes where the client put its own.
        dialect = "gemini" if KEY_PARAMETER in request.query else route.dialect.name if route.dialect else ""
        name = used[0] if used else _KEY_HEADER_BY_DIALECT.get(dialect, "authorization")
        headers[name] = f"Bearer {key}" if name == "authorization" else key
    headers.update(route.upstream.headers)
    return headers


def request_query(request: web.BaseRequest, route: Route, access: Access) -> str:
    upstream = route.upstream
    if not (request.rel_url.raw_query_string or upstream.query):
        return ""
    kept = []
    for pair in filter(None, request.rel_url.raw_query_string.split("&")):
        name, _, value = map(unquote_plus, pair.partition("="))
        is_replaced_key = name == KEY_PARAMETER and (upstream.api_key or access.is_token(value))
        if not is_replaced_key and name not in upstream.query:
            kept.append(pair)
    return "&".join([*kept, urlencode(upstream.query)] if upstream.query else kept)


def response_headers(headers: Mapping[str, str]) -> CIMultiDict[str]:
    returned = _end_to_end(headers, _NOT_RETURNED)
    if returned.get("Content-Encoding", "").lower() in ENCODINGS:
        del returned["Content-Encoding"]
        returned.popall("Content-Length", None)
    return returned


@lru_cache(maxsize=16)
def _decodable(accept_encoding: str) -> str:
    accepted = (each.strip() for each in accept_encoding.split(","))
    decodable = [each for each in accepted if each.partition(";")[0].strip().lower() in ENCODINGS]
    return ", ".join(decodable) or "identity"


def _end_to_end(headers: Mapping[str, str], dropped: frozenset[str]) -> CIMultiDict[str]:
    kept = CIMultiDict(headers)
    for name in ",".join(kept.getall("Connection", ())).split(","):
        kept.popall(name.strip(), None)
    for name in dropped.intersection(map(str.lower, kept)):
        del kept[name]
    return kept
