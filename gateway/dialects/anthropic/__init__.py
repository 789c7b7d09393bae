"""Anthropic Messages, also as Vertex serves it."""

from gateway.dialects.anthropic.offer import read_offer
from gateway.dialects.anthropic.reader import AnthropicReader, error_body
from gateway.dialects.base import Dialect
from gateway.dialects.lenient import with_user_message

DIALECT = Dialect(
    name="anthropic",
    endpoint=r"^(?!.*/threads/[^/]+/messages).*/messages|:(?:stream)?rawpredict",
    read_offer=read_offer,
    reader=AnthropicReader,
    error_body=error_body,
    with_note=with_user_message,
)
