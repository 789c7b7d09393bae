"""Recordings: one upstream response in a folder, with what is needed to judge it and to find it again.

    for folder in find_recordings(".callgate/recordings"):
        outcome = replay(folder)
        print(folder.name, outcome.verdict, outcome.reason)

A `Capture` collects a response as it is read and a `Recorder` writes it. `load` reads one back and checks
it, and `replay` runs today's guard over it. A `Library` finds the recording that answers a request, and
`inject` puts a fault into a healthy one. Nothing here opens a socket, and whatever touches the disk blocks.
"""

from gateway.recording.capture import Capture
from gateway.recording.model import FORMAT, Ending, Recording, RecordingError
from gateway.recording.offline import UNDETERMINED, Outcome, replay
from gateway.recording.reading import find_recordings, load, load_manifest
from gateway.recording.recorder import Recorder

__all__ = [
    "FORMAT",
    "UNDETERMINED",
    "Capture",
    "Ending",
    "Outcome",
    "Recorder",
    "Recording",
    "RecordingError",
    "find_recordings",
    "load",
    "load_manifest",
    "replay",
]
