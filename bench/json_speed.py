"""Time gateway.jsonstream: `python -m bench.json_speed [fragments|flat|bulk|memory|pauses]...`.

All times are CPU time, the best of several runs. `fragments` needs jiter and streaming-json-parser.
"""

import itertools
import json
import random
import sys
import threading
import time
import tracemalloc

from bench.json_inputs import (
    FILE_SCHEMA,
    ROWS_SCHEMA,
    SMALL_CALL,
    SMALL_SCHEMA,
    bulk_cases,
    file_document,
    heavy_cases,
    rows_document,
)
from gateway.jsonstream import ParseError, SchemaError, Stream


def best_us(*works, rounds=9):
    """The best time of each, taking turns so that a noisy moment cannot favour one."""
    times = [[] for _ in works]
    for _ in range(rounds):
        for work, taken in zip(works, times, strict=True):
            start = time.process_time()
            work()
            taken.append(time.process_time() - start)
    return [min(taken) * 1e6 for taken in times]


def cut(text, size):
    return [text[at : at + size] for at in range(0, len(text), size)]


def ours(pieces, schema=None, *, events=True, drain=False):
    def work():
        stream = Stream(schema, events=events)
        if drain:
            for piece in pieces:
                stream.push(piece)
                stream.changes()
        else:
            for piece in pieces:
                stream.push(piece)
        stream.finish()
        assert stream.violation is None
        return stream.value()

    return work


def with_jiter(pieces):
    import jiter

    def work():
        data = b""
        for piece in pieces:
            data += piece.encode()
            value = jiter.from_json(data, partial_mode="trailing-strings")
        return value

    return work


def with_streaming_json_parser(pieces):
    from streaming_json_parser import StreamingJsonParser

    def work():
        parser = StreamingJsonParser()
        for piece in pieces:
            result = parser.feed(piece)
        return result.value

    return work


def fragments():
    print("µs per 4-character fragment: jiter, streaming-json-parser | parse, validate | the same, no events")
    for name, text, schema in (
        ("small objects", rows_document(90), ROWS_SCHEMA),
        ("small objects", rows_document(840), ROWS_SCHEMA),
        ("one long string", file_document(17_000), FILE_SCHEMA),
        ("one long string", file_document(169_000), FILE_SCHEMA),
    ):
        pieces = cut(text, 4)
        works = [with_jiter(pieces), with_streaming_json_parser(pieces)]
        works += [ours(pieces, used, events=events) for events in (True, False) for used in (None, schema)]
        small = len(text) < 20_000
        assert all(work() == json.loads(text) for work in works[0 if small else 2 :])
        times = best_us(*works) if small else best_us(*works[:2], rounds=1) + best_us(*works[2:])
        print(f"  {name:16}{len(text) / 1000:5.0f} KB", *(f"{us / len(pieces):8.2f}" for us in times))


def flat():
    print("µs per fragment with validation: events never read, drained after each push")
    for size in (17_000, 170_000, 1_700_000):
        for name, text, schema in (
            ("small objects", rows_document(size // 47), ROWS_SCHEMA),
            ("one long string", file_document(size), FILE_SCHEMA),
        ):
            pieces = cut(text, 4)
            times = best_us(ours(pieces, schema), ours(pieces, schema, drain=True), rounds=2)
            print(f"  {name:16}{len(text) / 1000:5.0f} KB", *(f"{us / len(pieces):8.2f}" for us in times))


def bulk():
    print("ns per byte with validation and no events: one push, pushes of 16 KB, pushes of 1 KB")
    for name, text, schema in bulk_cases():
        times = best_us(
            *(ours(cut(text, size), schema, events=False) for size in (len(text), 16384, 1024)), rounds=5
        )
        print(f"  {name:34}", *(f"{us * 1000 / len(text.encode()):8.1f}" for us in times))
    serial = itertools.count()
    known, new = best_us(
        lambda: [ours([SMALL_CALL], SMALL_SCHEMA, events=False)() for _ in range(100)],
        lambda: [
            ours([SMALL_CALL], {**SMALL_SCHEMA, "title": str(next(serial))}, events=False)()
            for _ in range(100)
        ],
    )
    print(f"µs for a small whole call: {known / 100:.1f}, or {new / 100:.0f} with a schema never seen before")


def memory():
    pieces = cut(file_document(40_000_000), 65536)
    tracemalloc.start()
    ours(pieces, FILE_SCHEMA, events=False)()
    print(f"peak MB allocated for a 40 MB string argument: {tracemalloc.get_traced_memory()[1] / 1e6:.0f}")
    tracemalloc.stop()


def judge(schema, text):
    try:
        stream = Stream(schema, events=False)
        stream.push(text)
        stream.finish()
    except (SchemaError, ParseError) as error:
        return f"refused: {error}"
    return f"invalid: {stream.violation.keyword}" if stream.violation else "valid"


def pauses():
    """Judge in one thread while another notes the most CPU time that passes between its turns."""
    print("ms: longest pause for other threads, total")
    for name, schema, text in heavy_cases(random.Random(0)):
        outcome = []
        worker = threading.Thread(
            target=lambda out, *case: out.append(judge(*case)), args=(outcome, schema, text)
        )
        marks = [time.process_time()]
        worker.start()
        while worker.is_alive():
            marks.append(time.process_time())
            time.sleep(0.001)
        marks.append(time.process_time())
        longest = max(after - before for before, after in itertools.pairwise(marks))
        print(
            f"  {name:44}{longest * 1000:6.0f}{(marks[-1] - marks[0]) * 1000:7.0f}  {outcome[0][:70]}",
            flush=True,
        )


if __name__ == "__main__":
    sections = {section.__name__: section for section in (fragments, flat, bulk, memory, pauses)}
    for chosen in sys.argv[1:] or sections:
        sections[chosen]()
