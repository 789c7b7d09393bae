"""The variables by which SDKs find their provider, and pointing them at a gateway."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from gateway.server.routing import base_url
from gateway.settings import Settings, Upstream
from gateway.settings.model import ROOT_UPSTREAM

PLACEHOLDER_KEY = "callgate-placeholder"


@dataclass(frozen=True, slots=True)
class _Variables:
    urls: tuple[str, ...]
    """The official SDK's first, then those that frameworks prefer to it."""
    keys: tuple[str, ...] = ()
    """One is enough for an SDK. The others are replaced only where they are set."""


_PROVIDERS = {
    "openai": _Variables(("OPENAI_BASE_URL", "OPENAI_API_BASE"), ("OPENAI_API_KEY",)),
    "anthropic": _Variables(
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"), ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    ),
    "gemini": _Variables(("GOOGLE_GEMINI_BASE_URL",), ("GEMINI_API_KEY", "GOOGLE_API_KEY")),
    "vertex": _Variables(("GOOGLE_VERTEX_BASE_URL",)),
}


def preset_upstreams(environment: Mapping[str, str]) -> dict[str, str]:
    """The base URLs that are set already, by the name of the upstream that each becomes."""
    presets: dict[str, str] = {}
    for provider, variables in _PROVIDERS.items():
        for variable in variables.urls:
            url = environment.get(variable)
            # Two variables that disagree each keep their own destination, and so do the keys sent there.
            if url and presets.setdefault(provider, url) != url:
                presets[variable.lower()] = url
    return presets


def client_variables(settings: Settings, origin: str, environment: Mapping[str, str]) -> dict[str, str]:
    """What to add to `environment` so that SDKs talk to the gateway at `origin`."""
    changes = _proxy_exception(origin, environment)
    for provider, variables in _PROVIDERS.items():
        upstream = settings.upstreams.get(provider) or settings.upstreams.get(ROOT_UPSTREAM)
        if upstream is None:
            continue
        for variable in variables.urls:
            changes[variable] = _url(provider, origin, settings.upstreams.get(variable.lower(), upstream))
        # With a real key, a client that went around a replay would spend money.
        if settings.replay.directory or upstream.api_key:
            named = [name for name in variables.keys if name == variables.keys[0] or environment.get(name)]
            changes |= dict.fromkeys(named, settings.token or PLACEHOLDER_KEY)
    return changes


def _url(provider: str, origin: str, upstream: Upstream) -> str:
    if upstream.name != ROOT_UPSTREAM:
        return base_url(origin, upstream)
    # One upstream serves every SDK, and only OpenAI's expects the version in its base URL.
    if provider != "openai":
        return origin
    return base_url(origin, upstream) if urlsplit(upstream.url).path else f"{origin}/v1"


def _proxy_exception(origin: str, environment: Mapping[str, str]) -> dict[str, str]:
    """A proxy elsewhere cannot reach this machine's loopback."""
    if not any(name.lower() in ("http_proxy", "all_proxy") for name in environment):
        return {}
    exempt = environment.get("no_proxy") or environment.get("NO_PROXY")
    if exempt == "*":
        return {}
    return dict.fromkeys(
        ("no_proxy", "NO_PROXY"), ",".join(filter(None, [exempt, urlsplit(origin).hostname]))
    )
