"""A recorded body as its dialect reads it, with no guard to stop at a fault in the calls."""

from collections.abc import Iterator

from gateway.recording.model import Recording
from gateway.wire.events import Event
from gateway.wire.frames import Frame
from gateway.wire.framing import framer_for
from gateway.wire.offer import Framing


def read_frames(recording: Recording) -> Iterator[tuple[Frame, list[Event]]]:
    """Nothing for a response that was not judged. Raises FaultError on reaching a frame it cannot read."""
    dialect, offer, framer = recording.dialect, recording.offer, framer_for(recording.body)
    if dialect is None or offer is None or framer is None or recording.status >= 300:
        return
    reader = dialect.reader(offer)
    reader.plain = framer.framing is Framing.BODY
    framer.feed(recording.body)
    while frame := framer.next_frame():
        yield frame, reader.read(frame)
    if frame := framer.finish():
        yield frame, reader.read(frame)
