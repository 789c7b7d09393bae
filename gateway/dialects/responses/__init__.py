"""OpenAI Responses."""

from gateway.dialects.base import Dialect
from gateway.dialects.openai_errors import error_body
from gateway.dialects.responses.offer import read_offer, with_note
from gateway.dialects.responses.reader import ResponsesReader

DIALECT = Dialect(
    name="openai-responses",
    endpoint=r"/responses",
    stored=r"/responses/+[^/]+",
    read_offer=read_offer,
    reader=ResponsesReader,
    error_body=error_body,
    with_note=with_note,
)
