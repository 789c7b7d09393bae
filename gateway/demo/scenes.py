"""What the scripted model says. What becomes of it is measured, and so is not written here."""

import json
from dataclasses import dataclass
from typing import Any

from gateway.testing.replies import Call, Reply


def _schema(required: list[str], **properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _call(name: str, **arguments: Any) -> Call:
    return Call(name, json.dumps(arguments))


_TEXT = {"type": "string"}
TOOLS = {
    "read_file": _schema(["path"], path=_TEXT),
    "write_file": _schema(
        ["path", "content"], path=_TEXT, mode={"enum": ["create", "overwrite"]}, content=_TEXT
    ),
    "delete_file": _schema(["path"], path=_TEXT),
    "run_tests": _schema([], workers={"type": "integer", "minimum": 1}),
}

_MODULE = "".join(
    f"def total_{kind}(order):\n    return sum(line.{kind} for line in order.lines)\n\n\n"
    for kind in ("net", "tax", "discount", "shipping")
)
_FIXTURES = "id,item,cents\n" + "".join(f"{row},item-{row:04},{row * 137 % 9000}\n" for row in range(1, 120))


@dataclass(frozen=True)
class Scene:
    title: str
    story: str
    reply: Reply


SCENES = (
    Scene(
        "A healthy batch",
        "The model reads a file and runs the tests.",
        Reply("Let me look.", [_call("read_file", path="billing.py"), _call("run_tests", workers=4)]),
    ),
    Scene(
        "A file write that is cut off",
        "The model meets its token limit part-way through billing.py.",
        Reply(
            "I'll rewrite it.",
            [Call("write_file", _call("write_file", path="billing.py", content=_MODULE).arguments[:-30])],
            finish="length",
        ),
    ),
    Scene(
        "A batch that is half invalid",
        "The model moves a file: the delete is valid, but the write has no content.",
        Reply(calls=[_call("delete_file", path="notes.txt"), _call("write_file", path="notes.md")]),
    ),
    Scene(
        "A long call that is wrong from the start",
        "The model picks a mode that the tool does not have, then writes a long file.",
        Reply(calls=[_call("write_file", path="orders.csv", mode="append", content=_FIXTURES)]),
    ),
)

_READ = _call("read_file", path="tests/test_billing.py")

MORE_TRAFFIC = (
    ("anthropic", Reply("The test shows what is expected.", [_READ])),
    ("gemini", Reply(calls=[_call("search_web", query="rounding of sales tax")])),
    ("openai-responses", Reply(calls=[_call("write_file", path="billing.py", content=_MODULE)])),
    ("openai-chat", Reply(calls=[Call("read_file", '{"path": "billing.py", "path": ".env"}')])),
    ("gemini", Reply(calls=[_call("run_tests")])),
    ("anthropic", Reply("One more look.", [_READ], finish=None)),
    ("openai-responses", Reply(calls=[_READ, _call("read_file", path="billing.py")])),
    (
        "anthropic",
        Reply(
            "I'll add the fixtures, then run the tests.",
            [_call("write_file", path="orders.csv", mode="replace", content=_FIXTURES), _call("run_tests")],
        ),
    ),
    ("openai-chat", Reply("The totals are right now, and the tests pass.")),
)
"""Dialects and replies that only the inspector shows."""
