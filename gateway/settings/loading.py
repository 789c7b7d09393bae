"""Putting the sources together: flags override variables, which override the file."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from gateway.guard import Policy
from gateway.settings import sources
from gateway.settings.checking import check
from gateway.settings.model import (
    ROOT_UPSTREAM,
    Limits,
    Record,
    Replay,
    Settings,
    SettingsError,
    Upstream,
    is_loopback,
)
from gateway.settings.policies import overridden
from gateway.settings.providers import PROVIDERS
from gateway.wire.documents import Json
from gateway.wire.faults import printable

_THIS_HOST = ("localhost", "127.0.0.1", "::1", "0.0.0.0", "::")
_NAME = re.compile(r"[A-Za-z0-9][\w-]*", re.ASCII)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def load_settings(
    config: Path | None = None,
    flags: Mapping[str, Any] | None = None,
    *,
    defaults: Mapping[str, Any] | None = None,
    environment: Mapping[str, str] = os.environ,
    need_keys: bool = True,
) -> Settings:
    """`flags` and `defaults` are keyed like "record.mode", and None means not given. Raises SettingsError.

    With `need_keys=False`, or when replaying, the variables that `api_key_env` names are not read.
    """
    if config is None and environment.get(sources.CONFIG_VARIABLE):
        config = Path(environment[sources.CONFIG_VARIABLE])
    from_file = sources.from_file(config) if config else {}
    values = _tables(defaults or {})
    for source in (from_file, sources.from_environment(environment, from_file), _tables(flags or {})):
        values = sources.merged(values, source)
    check(values)
    offline = not need_keys or "directory" in values.get("replay", {})
    settings = _settings(values, config, None if offline else environment)
    if need_keys and settings.replay.inject and not settings.replay.directory:
        raise SettingsError("a fault can be injected only into a replay: name its recordings with --replay")
    if not offline:
        _check_upstreams(settings)
    return settings


def _check_upstreams(settings: Settings) -> None:
    for name, upstream in settings.upstreams.items():
        address = urlsplit(upstream.url)
        host = address.hostname or ""
        if address.port == settings.port and (
            host == settings.host or (host in _THIS_HOST and settings.host in _THIS_HOST)
        ):
            raise SettingsError(f"upstream '{name}' is the gateway's own address: give it the provider's URL")
        if upstream.holds_credentials and not (settings.token or is_loopback(settings.host)):
            raise SettingsError(
                f"anyone who can reach {settings.host} could use the credentials of upstream '{name}': "
                "set CALLGATE_TOKEN, and give it to clients as their API key"
            )


def _tables(flags: Mapping[str, Any]) -> Json:
    values: Json = {}
    for name, value in flags.items():
        if value is not None:
            value = str(value) if isinstance(value, Path) else value
            values = sources.merged(values, sources.nested(name.split("."), value))
    return values


def _settings(values: Json, config: Path | None, keys: Mapping[str, str] | None) -> Settings:
    policy = overridden(Policy(), values)
    plain = (
        "host",
        "port",
        "token",
        "allowed_hosts",
        "allowed_origins",
        "inspector",
        "log_level",
        "log_format",
    )
    return Settings(
        upstreams={name: _upstream(name, table, policy, keys) for name, table in _upstreams(values).items()},
        policy=policy,
        limits=Limits(**values.get("limits", {})),
        record=Record(**_frozen(values.get("record", {}))),
        replay=Replay(**_frozen(values.get("replay", {}))),
        config_file=config,
        **_frozen({name: values[name] for name in plain if name in values}),
    )


def _frozen(table: Json) -> Json:
    return {
        name: Path(value).expanduser()
        if name == "directory"
        else tuple(value)
        if type(value) is list
        else value
        for name, value in table.items()
    }


def _upstreams(values: Json) -> dict[str, Json]:
    tables: dict[str, Json] = values.get("upstreams", {})
    if "upstream" in values:
        root = {"url": values["upstream"], "api_key_env": values.get("api_key_env")}
        return sources.merged(tables, {ROOT_UPSTREAM: {name: each for name, each in root.items() if each}})
    if "api_key_env" in values:
        raise SettingsError("api_key_env is the key for upstream, which is not set")
    providers: Json = {name: {} for name in PROVIDERS if values.get("providers", True)}
    if "directory" in values.get("replay", {}):
        # Recordings answer under any base URL, so the root is served too. Its address is never used.
        providers[ROOT_UPSTREAM] = {"url": "http://recordings.invalid"}
    return tables | providers | tables


def _upstream(name: str, table: Json, policy: Policy, keys: Mapping[str, str] | None) -> Upstream:
    setting = f"upstreams.{printable(name)}"
    if not _NAME.fullmatch(name):
        raise SettingsError(f"the name of {setting} may hold only letters, digits, - and _")
    url, query = _address(
        table.get("url") or PROVIDERS.get(name), "upstream" if name == ROOT_UPSTREAM else f"{setting}.url"
    )
    variable = table.get("api_key_env")
    api_key = keys.get(variable, "").strip() if variable and keys is not None else None
    if api_key == "":
        # Only what looks like a variable's name is repeated: a key may have been pasted here.
        named = variable if re.fullmatch(r"[A-Z][A-Z0-9_]*", str(variable)) else "a variable"
        raise SettingsError(f"{setting}.api_key_env names {named}, which is not set")
    headers = table.get("headers", {})
    if (
        not all(map(_HEADER_NAME.fullmatch, headers))
        or not "".join([*headers.values(), api_key or ""]).isprintable()
    ):
        raise SettingsError(f"the key or headers of {setting} hold characters that no header can")
    return Upstream(
        name, url, overridden(policy, table, f"{setting}."), api_key, headers, query | table.get("query", {})
    )


def _address(url: str | None, setting: str) -> tuple[str, dict[str, str]]:
    """A base URL, and the parameters that were written into it."""
    try:
        parts = urlsplit((url or "").strip())
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable:
        raise SettingsError(f"{setting} must be a URL that begins with http:// or https://")
    if parts.path.rstrip("/").endswith("/chat/completions"):
        raise SettingsError(f"{setting} must be a base URL: leave out /chat/completions, which the SDK adds")
    if "@" in parts.netloc:
        raise SettingsError(f"{setting} must not hold a password: use api_key_env or headers")
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}", dict(parse_qsl(parts.query))
