"""Recorded and authored exchanges from the reference data."""

import base64
import json
from dataclasses import dataclass
from functools import cache

from tests.reference import REFERENCE

# Labelled from the whole text, which is cut. Its value leaves the enum first, and the first fault wins.
_ALSO_RIGHT = {"openai-chat/api.together.xyz/genstream-tools-toolbias-usa-4f15": ["schema_invalid"]}


@dataclass(frozen=True)
class Exchange:
    id: str
    path: str
    request: dict
    content_type: str
    body: bytes
    reset: bool
    allowed: bool
    reasons: list


@cache
def reference_exchanges():
    files = [*sorted(REFERENCE.glob("traffic/*.jsonl")), *REFERENCE.glob("cases/*.jsonl")]
    lines = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    return [
        Exchange(
            id=line["id"],
            path=line["path"],
            request=line["request"],
            content_type=line["content_type"],
            body=line["body"].encode() if "body" in line else base64.b64decode(line["body_base64"]),
            reset=line.get("end") == "reset",
            allowed=line["expect"] == "allowed",
            reasons=line.get("reasons", []) + _ALSO_RIGHT.get(line["id"], []),
        )
        for line in lines
    ]
