"""The programs in docs/json.md print what the page says they print."""

import pytest

from tests.pages import blocks

PROGRAMS = list(zip(blocks("docs/json.md", "python"), blocks("docs/json.md", "text"), strict=True))


@pytest.mark.parametrize("number", range(len(PROGRAMS)))
def test_program(number, capsys):
    code, printed = PROGRAMS[number]
    exec(code, {})
    assert capsys.readouterr().out == printed
