"""What the model says to every client: a healthy batch, and one batch for each kind of fault."""

from dataclasses import dataclass, replace

from gateway.testing.replies import Call, Reply
from gateway.testing.upstream import RawAnswer

A = Call("note", '{"text":"A"}', "call_a")
B = Call("note", '{"text":"B"}', "call_b")
TEXT = "Saving."
HEALTHY = Reply(TEXT, [A, B])
DONE = Reply("Done.")


@dataclass(frozen=True)
class Fault:
    """`name` is its column in docs/clients.md."""

    name: str
    reason: str
    reply: Reply
    reset: bool = False

    def can_occur(self, dialect, stream):
        if self.name == "cut":  # Arguments that are sent as an object cannot be cut.
            return dialect.startswith("openai") or (dialect == "anthropic" and stream)
        if self.name == "no ID":
            return dialect != "gemini"
        return stream or (self.reply.finish is not None and self.reply.error is None)

    def answer(self, text=""):
        """The reply as two writes with a gap, so that its text is on its way before the fault is known."""

        def respond(seen):
            whole = seen.render(replace(self.reply, text=text), piece=16)
            frames = list(whole.chunks)
            cut = next(n for n, frame in enumerate(frames) if b'"note"' in frame)
            writes = [b"".join(part) for part in (frames[:cut], frames[cut:]) if part]
            return RawAnswer(writes, headers=whole.headers, pause=0.05 if text else 0, reset=self.reset)

        return respond


INVALID = Fault("schema", "schema_invalid", Reply(calls=[A, replace(B, arguments='{"text":5}')]))
FAULTS = [
    Fault("cut", "truncated", Reply(calls=[A, replace(B, arguments='{"text":"B-cu')], finish="length")),
    Fault("limit", "truncated", Reply(calls=[A], finish="length")),
    Fault("filter", "content_filtered", Reply(calls=[A], finish="filtered")),
    Fault("no end", "stream_incomplete", Reply(calls=[A], finish=None)),
    Fault("reset", "stream_incomplete", Reply(calls=[A], finish=None), reset=True),
    Fault("error", "provider_error", Reply(calls=[A], error="Out of capacity.")),
    Fault("same ID", "duplicate_call_id", Reply(calls=[A, replace(B, id=A.id)])),
    Fault("no ID", "missing_call_id", Reply(calls=[A, replace(B, id="")])),
    Fault("unknown", "tool_not_offered", Reply(calls=[A, replace(B, name="wipe")])),
    INVALID,
    Fault("two keys", "malformed_arguments", Reply(calls=[replace(A, arguments='{"text":"A","text":"B"}')])),
]


def at_once(reply):
    return lambda seen: seen.render(reply)


def slowly(reply, seconds):
    """The reply with its calls spread over `seconds`, as a model that is writing a long file sends it."""

    def respond(seen):
        whole = seen.render(reply)
        frames = list(whole.chunks)
        first_call = next(n for n, frame in enumerate(frames) if b'"note"' in frame) + 1
        rest = b"".join(frames[first_call:])
        step = -(-len(rest) // 20)
        writes = [b"".join(frames[:first_call]), *(rest[n : n + step] for n in range(0, len(rest), step))]
        return replace(whole, chunks=writes, pause=seconds / (len(writes) - 1))

    return respond


def results_sent(seen):
    """The tool results in a request, as pairs of call ID and text."""
    request = seen.json
    match seen.dialect:
        case "openai-chat":
            pairs = [(m["tool_call_id"], m["content"]) for m in request["messages"] if m["role"] == "tool"]
        case "openai-responses":
            pairs = [(item["call_id"], item["output"]) for item in request["input"] if "output" in item]
        case "anthropic":
            pairs = [(block["tool_use_id"], block["content"]) for block in request["messages"][-1]["content"]]
        case "gemini":
            results = [part["functionResponse"] for part in request["contents"][-1]["parts"]]
            pairs = [(result.get("id"), result["response"]) for result in results]
    return sorted(((call_id, str(result)) for call_id, result in pairs), key=str)
