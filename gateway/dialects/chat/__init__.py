"""OpenAI Chat Completions, and the providers that imitate it."""

from gateway.dialects.base import Dialect
from gateway.dialects.chat.offer import read_offer
from gateway.dialects.chat.reader import ChatReader
from gateway.dialects.lenient import with_user_message
from gateway.dialects.openai_errors import error_body

DIALECT = Dialect(
    name="openai-chat",
    endpoint=r"/chat/+completions|/publishers/mistralai/models/[^/]+:(?:stream)?rawpredict",
    read_offer=read_offer,
    reader=ChatReader,
    error_body=error_body,
    with_note=with_user_message,
)
