"""What one very large call costs while it is held, in each form in which it can arrive."""

import base64
import random

import orjson

from bench import BenchError
from bench.report import Result, Target
from bench.soak.rig import CHAT, MB, Rig, Trip, call_trip, peak_megabytes, url_of

MEGABYTES = 40
SCHEMA = {"type": "object", "required": ["content"], "properties": {"content": {"type": "string"}}}

# The dialect, and the characters of arguments in a frame.
FORMS = {
    "Chat, 4 characters a frame": (CHAT, 4),
    "Responses, 4 characters a frame": ("openai-responses", 4),
    "Anthropic, 4 characters a frame": ("anthropic", 4),
    "Chat, 4 KB frames": (CHAT, 4_000),
    "Chat, 64 KB frames": (CHAT, 64_000),
    "Responses, 64 KB frames": ("openai-responses", 64_000),
    "Gemini, one frame": ("gemini", 4),
    "Chat, plain body": (CHAT, None),
    "Anthropic, plain body": ("anthropic", None),
}


def _noise(lines: int) -> str:
    """The dearest text to hold: it does not compress, and its emoji would widen every character."""
    return "😀" + base64.encodebytes(random.Random(lines).randbytes(57 * lines)).decode()


def sized(size: float, dialect: str, piece: int | None) -> Trip:
    """A valid call whose response is about `size` bytes."""

    def with_lines(count: int) -> Trip:
        arguments = orjson.dumps({"content": _noise(count)}).decode()
        return call_trip(arguments, SCHEMA, dialect=dialect, piece=piece)

    sample = 1000
    return with_lines(round(sample * size / sum(map(len, with_lines(sample).answer.chunks))))


async def _cost(rig: Rig, trip: Trip) -> tuple[float, float, float]:
    """The response's megabytes, those by which the peak grew, and CPU seconds."""
    with rig.gateway("guard.heartbeat_seconds = 3600") as gateway:
        await rig.warm_up(gateway)
        memory, cpu = gateway.resident_megabytes(), gateway.cpu_seconds()
        if not (await rig.send(url_of(gateway), trip)).is_untouched:
            raise BenchError(f"A large call did not arrive whole: {trip.status}, ...{trip.body[-300:]!r}")
        return len(trip.body) / MB, peak_megabytes(gateway) - memory, gateway.cpu_seconds() - cpu


async def run(rig: Rig) -> Result:
    sizes = [MEGABYTES * rig.scale * share for share in (0.25, 0.5, 1)]
    columns = ["response", "MB", "memory, MB", "memory / size", *(f"CPU s at {size:g} MB" for size in sizes)]
    result = Result("A held response", columns)
    ratios, growths = [], []
    for name, form in FORMS.items():
        costs = [await _cost(rig, sized(size * MB, *form)) for size in sizes]
        size, memory, cpu = costs[-1]
        result.add(name, size, memory, memory / size, *(cost[2] for cost in costs))
        ratios.append(memory / size)
        growths.append(cpu / size / (costs[0][2] / costs[0][0]))
    result.targets += [
        Target("memory over size", max(ratios), 2),
        Target("CPU per byte, over that at a quarter of the size", max(growths), 1.5),
    ]
    return result
