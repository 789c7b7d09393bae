"""Answers that the gateway gives by itself, in the provider's error shape."""

import json
from collections.abc import Mapping

from aiohttp import web

from gateway.dialects import Dialect
from gateway.dialects.openai_errors import error_body
from gateway.wire.faults import Reason

REASON_HEADER = "x-callgate-reason"
RETRY_SOON = {"retry-after": "1"}


class RejectedError(Exception):
    """The request goes no further. The sentence is logged, so it repeats nothing that may be secret."""

    def __init__(
        self, status: int, code: str, sentence: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(f"callgate: {code}: {sentence}")
        self.status = status
        self.code = code
        self.sentence = sentence
        self.headers = headers or {}


def over_budget() -> RejectedError:
    sentence = "the gateway holds all the bytes it may (limits.max_total_held_bytes)"
    return RejectedError(503, Reason.LIMIT_EXCEEDED, sentence, RETRY_SOON)


def error_response(
    dialect: Dialect | None, status: int, code: str, message: str, headers: Mapping[str, str]
) -> web.Response:
    body = (dialect.error_body if dialect else error_body)(status, code, message)
    return web.Response(
        status=status,
        body=json.dumps(body).encode(),
        content_type="application/json",
        headers={REASON_HEADER: str(code), **headers},
    )
