"""A folder of recordings, looked up by request."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from gateway.recording.fingerprint import Fingerprint
from gateway.recording.model import RecordingError
from gateway.recording.reading import find_recordings, load
from gateway.wire.faults import printable

_MAX_NAMED_DIFFERENCES = 5


class Library:
    """It keeps only fingerprints in memory, and never changes, so any thread may ask it."""

    def __init__(self, directory: Path, ignored: Sequence[str] = ()) -> None:
        """Checks every recording. Raises RecordingError if one is damaged, or there is none."""
        self._ignored = ignored
        self._folders: dict[str, list[Path]] = defaultdict(list)
        self._requests: dict[str, Fingerprint] = {}
        for folder in find_recordings(directory):
            request = Fingerprint.from_json(load(folder).manifest["request"]).without(ignored)
            key = request.key
            self._requests[key] = request
            self._folders[key].append(folder)
        if not self._requests:
            raise RecordingError(f"there are no recordings in {directory}")

    def answers(self, request: Fingerprint) -> Sequence[Path]:
        """The recordings of this request, in the order in which they were made."""
        return self._folders.get(request.without(self._ignored).key, ())

    def explain_miss(self, request: Fingerprint) -> str:
        """A sentence that names the nearest recording and what differs, and repeats no value."""
        request = request.without(self._ignored)

        def distance(key: str) -> tuple[bool, int]:
            recorded = self._requests[key]
            return _route(recorded) != _route(request), len(request.differences(recorded))

        key = min(self._requests, key=distance)
        nearest, name = self._requests[key], self._folders[key][0]
        differences = request.differences(nearest)
        if _route(nearest) != _route(request):
            differences.insert(0, f"the endpoint is {_route(request)} and not {_route(nearest)}")
        if (more := len(differences) - _MAX_NAMED_DIFFERENCES) > 0:
            differences[_MAX_NAMED_DIFFERENCES:] = [f"and {more} more"]
        named = printable(", ".join(differences))
        return f"no recording matches this request; against the nearest, {printable(str(name))}, {named}"


def _route(request: Fingerprint) -> str:
    return f"{request.method} {request.endpoint}"
