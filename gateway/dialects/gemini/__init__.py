"""Gemini's generateContent, also as Vertex serves it."""

from gateway.dialects.base import Dialect
from gateway.dialects.gemini.offer import read_offer, with_note
from gateway.dialects.gemini.reader import GeminiReader, error_body

DIALECT = Dialect(
    name="gemini",
    endpoint=r":(?:stream)?generatecontent",
    read_offer=read_offer,
    reader=GeminiReader,
    error_body=error_body,
    with_note=with_note,
)
