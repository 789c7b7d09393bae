"""The recordings under `--replay`. The page knows each by a key, and never names a path."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from gateway.guard import Decision, Verdict
from gateway.recording import RecordingError, find_recordings, load_manifest
from gateway.server.inspector.entries import Entry
from gateway.wire.documents import Json


@dataclass
class Shelf:
    entries: dict[str, Entry] = field(default_factory=dict)
    rows: list[Json] = field(default_factory=list)
    """Newest first."""
    problems: list[str] = field(default_factory=list)
    """Why some recordings are not listed."""


def read_shelf(directory: Path) -> Shelf:
    """Blocks. Whatever has been damaged since start-up is left out, and named."""
    shelf = Shelf()
    try:
        folders = find_recordings(directory)
    except RecordingError as error:
        return Shelf(problems=[str(error)])
    for folder in folders:
        try:
            entry = _entry(folder)
            shelf.rows.append(entry.row())
            shelf.entries[entry.key] = entry
        except RecordingError as error:
            shelf.problems.append(str(error))
        except (AttributeError, TypeError, ValueError):  # the format fixes only what a replay needs
            shelf.problems.append(f"the time or the decision in {folder} is not as this release writes it")
    shelf.rows.sort(key=lambda row: row["time"], reverse=True)
    return shelf


def _entry(folder: Path) -> Entry:
    manifest = load_manifest(folder)
    decision = Decision("", "", manifest["dialect"]).as_json() | manifest["decision"]
    decision["verdict"] = Verdict(decision["verdict"])  # the page cannot draw one that a later release adds
    key = hashlib.sha256(bytes(folder)).hexdigest()[:16]
    return Entry(key, datetime.fromisoformat(manifest["recorded_at"]).timestamp(), decision, folder)
