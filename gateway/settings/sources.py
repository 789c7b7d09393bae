"""The file and the environment, each as nested tables."""

import json
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from gateway.settings.checking import check, definition
from gateway.settings.model import SettingsError
from gateway.wire.documents import Json

PREFIX = "CALLGATE_"
CONFIG_VARIABLE = f"{PREFIX}CONFIG"


def from_file(path: Path) -> Json:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        check(values)
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}") from None
    except SettingsError as error:
        raise SettingsError(f"in {path}, {error}") from None
    return values


def from_environment(environment: Mapping[str, str], from_config: Json) -> Json:
    """An empty variable counts as unset, which is how Compose passes on one that is missing."""
    key_variables = {value for name, value in environment.items() if name.endswith("API_KEY_ENV")}
    key_variables |= {
        each.get("api_key_env", "") for each in (from_config, *from_config.get("upstreams", {}).values())
    }
    values: Json = {}
    for name, text in sorted(environment.items()):
        if not name.startswith(PREFIX) or not text or name == CONFIG_VARIABLE or name in key_variables:
            continue
        path = name.removeprefix(PREFIX).lower().split("__")
        try:
            value = nested(path, _typed(text, definition(path).get("type")))
            check(value)
        except SettingsError as error:
            hint = " (in a variable, a dot is __)" if "." in str(error).rpartition(" ")[2] else ""
            raise SettingsError(f"in the variable {name}, {error}{hint}") from None
        values = merged(values, value)
    return values


def nested(path: list[str], value: Any) -> Json:
    return {path[0]: nested(path[1:], value) if path[1:] else value}


def merged(base: Json, override: Json) -> Json:
    result = dict(base)
    for name, value in override.items():
        are_tables = type(value) is dict and type(result.get(name)) is dict
        result[name] = merged(result[name], value) if are_tables else value
    return result


def _typed(text: str, kind: str | None) -> Any:
    """What does not convert stays text, for the schema to name the fault."""
    if kind == "array" and not text.lstrip().startswith("["):
        return [each.strip() for each in text.split(",") if each.strip()]
    if kind == "boolean":
        return {"true": True, "1": True, "false": False, "0": False}.get(text.strip().lower(), text)
    if kind != "string":
        with suppress(ValueError):
            return json.loads(text)
    return text
