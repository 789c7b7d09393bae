"""The settings. `schema.json` describes how users write them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from typing import Literal

from gateway.guard import Policy

MIB = 1024 * 1024
ROOT_UPSTREAM = "default"
"""The name of the upstream that `--upstream` puts at the gateway's root."""


class SettingsError(Exception):
    """The gateway cannot start. The message is one sentence for the user."""


@dataclass(frozen=True, slots=True)
class Upstream:
    name: str
    url: str
    policy: Policy = field(default_factory=Policy)
    api_key: str | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    query: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def holds_credentials(self) -> bool:
        return bool(self.api_key or self.headers or self.query)


@dataclass(frozen=True, slots=True)
class Limits:
    max_request_bytes: int = 64 * MIB
    max_total_held_bytes: int = 512 * MIB
    connect_seconds: float = 30
    upstream_silence_seconds: float = 600
    client_stall_seconds: float = 120
    shutdown_grace_seconds: float = 25


@dataclass(frozen=True, slots=True)
class Record:
    directory: Path | None = None
    mode: Literal["refused", "all"] = "refused"


@dataclass(frozen=True, slots=True)
class Replay:
    directory: Path | None = None
    pace: Literal["fast", "recorded"] = "fast"
    ignore: tuple[str, ...] = ()
    inject: Literal["cut-last-call", "drop-ending", "duplicate-id"] | None = None


@dataclass(frozen=True, slots=True)
class Settings:
    upstreams: Mapping[str, Upstream]
    policy: Policy = field(default_factory=Policy)
    """`[guard]` and `[[rules]]`, before any upstream overrides them."""
    host: str = "127.0.0.1"
    port: int = 8642
    token: str | None = field(default=None, repr=False)
    allowed_hosts: tuple[str, ...] = ()
    allowed_origins: tuple[str, ...] = ()
    inspector: bool = True
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["auto", "json", "text"] = "auto"
    limits: Limits = Limits()
    record: Record = Record()
    replay: Replay = Replay()
    config_file: Path | None = None


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
