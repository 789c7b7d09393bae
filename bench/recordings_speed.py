"""Time a large folder of recordings: `python -m bench.recordings_speed [COUNT]`.

All times are CPU time, with the files in the page cache.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from yarl import URL

from gateway.dialects import DIALECTS, Target
from gateway.guard import Decision, Policy
from gateway.recording import Capture, Recorder, find_recordings, replay
from gateway.recording.fingerprint import Fingerprint
from gateway.recording.library import Library
from gateway.testing import replies

SCHEMA = {"type": "object", "required": ["text"], "properties": {"text": {"type": "string"}}}
TOOLS = {f"tool_{number}": SCHEMA for number in range(5)}
REPLY = replies.Reply("I will note both.", [replies.Call("tool_0", json.dumps({"text": "word " * 12}))] * 2)


def request(dialect, number):
    path, body = replies.request(dialect, TOOLS, prompt=f"Task {number}.")
    url = URL(path)
    return Target(url.path, url.query), json.dumps(body).encode()


def write(directory, count):
    """The dialects take turns, and each frame is a read of its own. Returns the mean size of a body."""
    recorder, size = Recorder(directory, "all"), 0
    frames = {dialect: replies.frames(dialect, REPLY) for dialect in DIALECTS}
    for number in range(count):
        dialect = list(DIALECTS)[number % len(DIALECTS)]
        target, body = request(dialect, number)
        offer = DIALECTS[dialect].load_offer(body, target)
        capture = Capture(
            method="POST", target=target, request_body=body, offer=offer, max_bytes=Policy().max_held_bytes
        )
        capture.answered(200, {"Content-Type": "text/event-stream"})
        size += sum(map(capture.add, frames[dialect]))
        capture.close(ended=True, broken=False)
        recorder.save(capture, Decision(f"{number:016x}", "default", dialect))
    return size // count


def timed(label, work):
    began = time.process_time()
    result = work()
    print(f"{time.process_time() - began:7.2f} s  {label}")
    return result


def main(count):
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        size = timed("make and write", lambda: write(directory, count))
        library = timed("load and check, as --replay does at start-up", lambda: Library(directory))
        stranger = Fingerprint.of("POST", *request("openai-chat", count))
        timed("name the nearest recording to a miss", lambda: library.explain_miss(stranger))
        verdicts = timed("judge again", lambda: {replay(each).verdict for each in find_recordings(directory)})
        assert verdicts == {"allowed"}, verdicts
        print(f"{count:,} recordings of {size:,} bytes on average")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
