"""The docs' text and code blocks, for the tests that run them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def text(page, heading=None):
    """`page` is a path from the root. With a heading, only what lies between it and the next one."""
    whole = (ROOT / page).read_text(encoding="utf-8")
    return re.split(r"\n#{2,} ", whole.split(f"# {heading}\n")[1])[0] if heading else whole


def blocks(page, language=r"\w+", heading=None):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page, heading), re.DOTALL | re.MULTILINE)
