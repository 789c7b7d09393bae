"""The error JSON that OpenAI's APIs share."""

from gateway.wire.documents import Json


def error_body(status: int, code: str, message: str) -> Json:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}
