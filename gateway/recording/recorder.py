"""Writing recordings, each whole or not at all."""

import errno
import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, Literal

from gateway.guard import Decision, Verdict
from gateway.recording.capture import Capture
from gateway.recording.model import MANIFEST, UNFINISHED_PREFIX, RecordingError


class Recorder:
    def __init__(self, directory: Path, mode: Literal["refused", "all"]) -> None:
        """Raises RecordingError unless the folder can be made and written to."""
        self.directory = directory
        self.has_failed = False
        """A recording that was wanted is missing."""
        self._mode = mode
        try:
            self._make_directory()
            tempfile.TemporaryFile(dir=directory).close()
        except OSError as error:
            cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
            raise RecordingError(f"cannot write recordings to {directory}: {cause}") from None

    def wants(self, decision: Decision) -> bool:
        return self._mode == "all" or decision.verdict is Verdict.REFUSED

    def save(self, capture: Capture, decision: Decision) -> str:
        """Returns the name of the new folder. Blocks, and raises OSError."""
        try:
            return self._save(capture, decision)
        except OSError:
            self.has_failed = True
            raise

    def _save(self, capture: Capture, decision: Decision) -> str:
        manifest = capture.manifest(decision)
        try:
            text = _laid_out(manifest) + "\n"
        except RecursionError:
            raise OSError(errno.EINVAL, "a schema is nested too deeply") from None
        name = f"{capture.began_at:%Y%m%dT%H%M%S.%fZ}-{decision.id}-{decision.attempt}"
        unfinished = self.directory / f"{UNFINISHED_PREFIX}{name}"
        self._make_directory()  # the user may have cleared it away since start-up
        unfinished.mkdir(mode=0o700)
        try:
            _write(unfinished / manifest["response"]["file"], capture.body)
            _write(unfinished / MANIFEST, text.encode())
            unfinished.rename(self.directory / name)
        except OSError:
            shutil.rmtree(unfinished, ignore_errors=True)
            raise
        return name

    def _make_directory(self) -> None:
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)


def _write(path: Path, data: bytes | bytearray) -> None:
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())  # else a power cut could keep the rename and lose the bytes


def _laid_out(value: Any, depth: int = 0) -> str:
    """JSON with a line for each member of the outer objects, and not one for each read."""
    if type(value) is not dict or not value or depth == 3:
        return json.dumps(value)
    indent = "  " * depth
    members = (f"{indent}  {json.dumps(name)}: {_laid_out(each, depth + 1)}" for name, each in value.items())
    return "{\n" + ",\n".join(members) + f"\n{indent}}}"
