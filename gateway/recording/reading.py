"""Finding recordings on disk, and checking them as they are read."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import fastjsonschema

from gateway.dialects import DIALECTS
from gateway.recording.model import BODY_FILES, FORMAT, MANIFEST, UNFINISHED_PREFIX, Recording, RecordingError
from gateway.wire.documents import Json
from gateway.wire.faults import printable

StrPath = str | os.PathLike[str]

_OWN_FILES = frozenset([MANIFEST, *BODY_FILES])


def find_recordings(path: StrPath) -> list[Path]:
    """The folders of the recordings at or below `path`, oldest first within each folder. None is opened.

    `path` may also be one of a recording's files. Raises RecordingError if it cannot be listed.
    """
    path = Path(path)
    if path.name in _OWN_FILES and path.is_file():
        return [path.parent]
    try:
        return list(_folders(path))
    except NotADirectoryError:
        raise RecordingError(f"{path} is neither a recording nor a folder of them") from None
    except OSError as error:
        raise RecordingError(f"cannot read {error.filename}: {error.strerror}") from None


def load(folder: StrPath) -> Recording:
    """The recording in `folder`. Raises RecordingError, naming the file, if it is damaged."""
    folder = Path(folder)
    manifest = load_manifest(folder)
    return Recording(manifest, _load_body(folder, manifest["response"]), folder)


def load_manifest(folder: StrPath) -> Json:
    """The checked `recording.json` alone, for listings. Raises RecordingError."""
    path = os.path.join(folder, MANIFEST)
    try:
        manifest: Json = json.loads(_read(path))
    except (ValueError, RecursionError) as error:
        raise RecordingError(f"{path} is not valid JSON: {error}") from None
    version = manifest.get("format") if type(manifest) is dict else None
    if type(version) is int and version > FORMAT:
        raise RecordingError(f"{path} is in format {version}, which needs a newer callgate")
    try:
        _validator()(manifest)
    except fastjsonschema.JsonSchemaValueException as error:
        problem = printable(error.message.removeprefix("data.").replace("data must", "it must"))
        raise RecordingError(f"{path} is damaged: {problem}") from None
    if manifest["dialect"] is not None and manifest["dialect"] not in DIALECTS:
        raise RecordingError(f"{path} is in an unknown dialect, '{printable(manifest['dialect'])}'")
    response = manifest["response"]
    sizes = response["read_sizes"]
    if sum(sizes) != response["length"] or len(sizes) != len(response["read_ms"]):
        raise RecordingError(f"{path} is damaged: its reads do not add up to its length and times")
    return manifest


def _folders(folder: Path) -> Iterator[Path]:
    with os.scandir(folder) as listing:
        entries = {entry.name: entry for entry in listing}
    # A body whose manifest is lost is a damaged recording, which must not go unnoticed.
    subfolders = [name for name, entry in entries.items() if entry.is_dir()]
    if MANIFEST in entries or not (subfolders or _OWN_FILES.isdisjoint(entries)):
        yield folder
        return
    for name in sorted(subfolders):
        if not name.startswith(UNFINISHED_PREFIX):
            yield from _folders(folder / name)


def _load_body(folder: Path, response: Json) -> bytes:
    path = os.path.join(folder, response["file"])
    found = _read(path)
    for body in _before_checkout(found):
        if len(body) == response["length"] and hashlib.sha256(body).hexdigest() == response["sha256"]:
            return body
    raise RecordingError(
        f"{path} is damaged: its SHA-256 is not the one in {MANIFEST} "
        f"(it has {len(found)} bytes, and {response['length']} were recorded)"
    )


def _before_checkout(body: bytes) -> Iterator[bytes]:
    """What the file may have held before git changed its line endings. The hash tells which is right."""
    yield body
    yield (unix := body.replace(b"\r\n", b"\n"))
    yield unix.replace(b"\n", b"\r\n")


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError as error:
        raise RecordingError(f"cannot read {path}: {error.strerror}") from None


@cache
def _validator() -> Callable[[Any], Any]:
    schema = json.loads(files(__package__).joinpath("schema.json").read_bytes())
    validate: Callable[[Any], Any] = fastjsonschema.compile(schema)
    return validate
