"""What the operator asks of the guard."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Literal

from gateway.wire.faults import Reason

WARNABLE = frozenset(
    [
        Reason.TRUNCATED,
        Reason.PROVIDER_ERROR,
        Reason.CONTENT_FILTERED,
        Reason.MALFORMED_ARGUMENTS,
        Reason.MALFORMED_OUTPUT,
        Reason.MISSING_CALL_ID,
        Reason.DUPLICATE_CALL_ID,
        Reason.TOOL_NOT_OFFERED,
        Reason.SCHEMA_INVALID,
        Reason.SCHEMA_UNUSABLE,
        Reason.RUNAWAY,
        Reason.RULE_VIOLATED,
        Reason.VALIDATOR_ERROR,
    ]
)
"""The reasons that `warn` accepts. Under the others the response cannot be read, or cannot be held."""


@dataclass(frozen=True, slots=True)
class Rule:
    name: str
    tool: str
    """A glob for the tool's name, or for `namespace.name`."""
    deny: bool = False
    schema: Any = None

    def covers(self, namespace: str | None, name: str) -> bool:
        return fnmatchcase(name, self.tool) or bool(
            namespace and fnmatchcase(f"{namespace}.{name}", self.tool)
        )


@dataclass(frozen=True, slots=True)
class Policy:
    mode: Literal["enforce", "observe"] = "enforce"
    text: Literal["stream", "buffered"] = "stream"
    warn: frozenset[Reason] = frozenset()
    rules: tuple[Rule, ...] = ()
    retries: int = 0
    validators: tuple[str, ...] = ()
    validator_timeout_seconds: float = 10
    on_decision: str | None = None
    on_capture: str | None = None
    heartbeat_seconds: float = 10
    max_calls: int = 128
    max_depth: int = 1024
    max_held_bytes: int = 64 * 1024 * 1024
