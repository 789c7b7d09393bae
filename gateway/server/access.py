"""Who may use the gateway: the Host, Origin and token checks."""

import hmac
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from ipaddress import ip_address

from aiohttp import web

from gateway.server.errors import RejectedError
from gateway.settings import Settings
from gateway.settings.model import is_loopback

TOKEN_HEADER = "x-callgate-token"
KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")
KEY_PARAMETER = "key"


class Access:
    def __init__(self, settings: Settings) -> None:
        self._hosts = [each.lower() for each in (settings.host, *settings.allowed_hosts)]
        self._any_address = not is_loopback(settings.host)
        self._origins = {each.lower().rstrip("/") for each in settings.allowed_origins}
        self._token = _octets(settings.token) if settings.token else None
        self._knows_host = lru_cache(maxsize=64)(self._is_allowed_host)

    def check_source(self, request: web.BaseRequest, *, is_own_page: bool) -> None:
        """Keep web pages out, including one whose own name has been pointed at this address."""
        host = request.headers.get("Host", "").lower()
        if not self._knows_host(host):
            raise RejectedError(403, "host_not_allowed", "the Host header is not listed in allowed_hosts")
        if (origin := request.headers.get("Origin")) is not None:
            is_own = is_own_page and origin.lower().partition("://")[2] == host
            is_allowed = is_own or (not is_own_page and origin.lower() in self._origins)
        else:
            # An <img> or a link sends no Origin, but the browser still says where it came from.
            is_link = is_own_page and request.headers.get("Sec-Fetch-Dest") == "document"
            is_allowed = is_link or request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        if not is_allowed:
            raise RejectedError(
                403, "origin_not_allowed", "the page's origin is not listed in allowed_origins"
            )

    def check_token(self, request: web.BaseRequest, *, is_own_page: bool) -> None:
        if self._token is not None and not any(map(self.is_token, _credentials(request))):
            challenge = {"WWW-Authenticate": 'Basic realm="callgate"' if is_own_page else "Bearer"}
            sentence = f"send the gateway's token as the API key, or in {TOKEN_HEADER}"
            raise RejectedError(401, "token_required", sentence, challenge)

    def is_token(self, credential: str) -> bool:
        """Whether a key, or the value of an Authorization header, is the gateway's own token."""
        if self._token is None:
            return False
        scheme, _, rest = credential.partition(" ")
        given = _octets(rest.strip() if scheme.lower() == "bearer" else credential)
        if scheme.lower() == "basic":
            with suppress(ValueError):
                given = b64decode(rest).partition(b":")[2]
        return hmac.compare_digest(given, self._token)

    def _is_allowed_host(self, host: str) -> bool:
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if is_loopback(name) or any(fnmatchcase(each, glob) for glob in self._hosts for each in (name, host)):
            return True
        # Rebinding needs a name, so an address is safe wherever the gateway can be reached by one.
        with suppress(ValueError):
            return self._any_address and ip_address(name) is not None
        return False


def cors_headers(request: web.BaseRequest) -> dict[str, str]:
    """For a request that has passed `check_source`."""
    origin = request.headers.get("Origin")
    if origin is None:
        return {}
    return {
        "Access-Control-Allow-Origin": origin,
        "Access-Control-Allow-Methods": "GET, POST, DELETE",
        "Access-Control-Allow-Headers": request.headers.get("Access-Control-Request-Headers", ""),
        "Access-Control-Expose-Headers": "*",
        "Vary": "Origin",
    }


def _credentials(request: web.BaseRequest) -> Iterator[str]:
    for name in (TOKEN_HEADER, *KEY_HEADERS):
        yield from request.headers.getall(name, ())
    yield from request.query.getall(KEY_PARAMETER, ())


def _octets(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
