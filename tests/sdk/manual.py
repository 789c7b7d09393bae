"""Reads docs/clients.md, so that its table and snippets are tested as they are printed."""

from tests import pages

PAGE = "docs/clients.md"
_DIALECT_LABELS = {
    "openai-chat": "Chat",
    "openai-responses": "Responses",
    "anthropic": "Anthropic",
    "gemini": "Gemini",
}


def snippet(client):
    return pages.blocks(PAGE, heading=client.name)[0]


def control_row(client, dialect):
    """The client's row of the table of what runs, by column."""
    section = pages.text(PAGE, "What runs without callgate")
    lines = [line for line in section.splitlines() if line.startswith("|")]
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    (row,) = (row for row in rows if row[0] == client.name and _DIALECT_LABELS[dialect] in row[2])
    return dict(zip(header, row, strict=True))
