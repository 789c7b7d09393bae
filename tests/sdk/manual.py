"""Reads docs/clients.md, so that its table and snippets are tested as they are printed."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "clients.md"
_DIALECT_LABELS = {
    "openai-chat": "Chat",
    "openai-responses": "Responses",
    "anthropic": "Anthropic",
    "gemini": "Gemini",
}


def snippet(client):
    return re.search(r"```\w+\n(.*?)```", _section(client.name), re.DOTALL)[1]


def control_row(client, dialect):
    """The client's row of the table of what runs, by column."""
    lines = [line for line in _section("What runs without callgate").splitlines() if line.startswith("|")]
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    (row,) = (row for row in rows if row[0] == client.name and _DIALECT_LABELS[dialect] in row[2])
    return dict(zip(header, row, strict=True))


def _section(heading):
    return re.split(r"\n#{2,} ", PAGE.read_text().split(f"# {heading}\n")[1])[0]
