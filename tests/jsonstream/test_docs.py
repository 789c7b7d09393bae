"""The programs in docs/json.md print what the page says they print."""

import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/json.md").read_text(encoding="utf-8")
PROGRAMS = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.parametrize("number", range(4))
def test_program(number, capsys):
    code, printed = PROGRAMS[number]
    exec(code, {})
    assert capsys.readouterr().out == printed
