"""One exchange as the page sees it, whether it was live or recorded."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from gateway.server.inspector.advice import advice_for
from gateway.settings import Settings
from gateway.wire.documents import Json
from gateway.wire.faults import Reason

_REASONS = {reason.value: reason for reason in Reason}
_LISTED = ("id", "upstream", "model", "mode", "status", "retried")


@dataclass(frozen=True, slots=True)
class Entry:
    key: str
    time: float
    decision: Json
    """As it is logged, and so without the quote that may repeat arguments."""
    folder: Path | None
    """Its recording."""
    call_reasons: tuple[Reason | None, ...] = ()
    """Each call's own fault, warned or not. A recording keeps only the one that refused."""

    @property
    def reasons(self) -> list[Reason]:
        """The reason for the refusal, then those that were only warned of."""
        words = [self.decision["reason"], *(each.partition(":")[0] for each in self.decision["warnings"])]
        return [_REASONS[word] for word in dict.fromkeys(words) if word in _REASONS]

    def row(self) -> Json:
        decision = self.decision
        is_warned = decision["verdict"] == "allowed" and decision["warnings"]
        return {
            "key": self.key,
            "time": self.time,
            "outcome": "warned" if is_warned else decision["verdict"],
            "reasons": self.reasons,
            "tools": list(dict.fromkeys(decision["tools"])),
            **{name: decision.get(name) for name in _LISTED},
        }

    def detail(self, settings: Settings) -> Json:
        """Blocks, to read the recording."""
        decision, reasons, own = self.decision, self.reasons, dict(enumerate(self.call_reasons))
        return {
            "row": self.row(),
            "decision": decision,
            "calls": [{"name": name, "reason": own.get(at)} for at, name in enumerate(decision["tools"])],
            "advice": advice_for(reasons[0], decision, settings) if reasons else None,
            "recording": self.folder and _recording(self.folder, decision, settings),
        }


def _recording(folder: Path, decision: Json, settings: Settings) -> Json:
    from gateway.recording import RecordingError, load
    from gateway.server.inspector.evidence import evidence

    try:
        recording = load(folder)
    except RecordingError as error:
        return {"error": str(error)}
    config = ["--config", str(settings.config_file.absolute())] if settings.config_file else []
    command = shlex.join(["callgate", "replay", *config, str(folder.absolute())])
    return {"command": command, **evidence(recording, decision)}
