"""Flags, variables and TOML, as frozen and typed settings."""

from gateway.settings.loading import load_settings
from gateway.settings.model import Limits, Record, Replay, Settings, SettingsError, Upstream

__all__ = ["Limits", "Record", "Replay", "Settings", "SettingsError", "Upstream", "load_settings"]
