import re

import pytest

from gateway.server.logs import described, make_log
from gateway.settings import Settings
from gateway.testing.replies import Call, Reply
from tests.pages import blocks
from tests.server.rigs import until

GOOD = Reply(calls=[Call("note", '{"text":"A"}')])
BAD = Reply(calls=[Call("note", '{"text":5}')])


def steady(log):
    """The lines, without what differs from run to run."""
    return re.sub(
        r"^\d\d:\d\d:\d\d | ms=\d+| id=\w{16}| upstream=\w+| model=\S+", "", log, flags=re.M
    ).splitlines()


@pytest.fixture
def logged(rig, capfd):
    async def ask(*answers, config="", dialect="openai-chat"):
        running = await rig(*answers, config=f'log_format = "text"\n{config}')
        response, _ = await running.ask(dialect)
        await until(lambda: len(running.decisions) == len(answers))
        log = capfd.readouterr().err
        assert f" id={response.headers['x-callgate-id']}\n" in log
        return steady(log)

    return ask


async def test_the_example_in_the_docs_is_what_is_logged(logged):
    (example,) = blocks("docs/getting-started.md", "text")
    assert await logged(GOOD) + await logged(BAD) == steady(example)


@pytest.mark.parametrize(
    ("setting", "answers", "headings"),
    [
        ('mode = "observe"', [BAD], ["would be refused mode=observe"]),
        ("retries = 1", [BAD, GOOD], ["retried", "allowed attempt=2"]),
    ],
)
async def test_a_refusal_that_the_client_never_saw_does_not_read_as_one(logged, setting, answers, headings):
    lines = await logged(*answers, config=f"guard.{setting}")
    assert re.findall(r"^decision (.*) dialect=", "\n".join(lines), re.M) == headings


async def test_a_warning_has_a_line(logged):
    _, warning = await logged(BAD, config='guard.warn = ["schema_invalid"]')
    assert warning.strip().startswith("warning: schema_invalid: ")


@pytest.mark.parametrize("config", ["", 'guard.warn = ["tool_not_offered"]'])
@pytest.mark.parametrize("dialect", ["openai-chat", "openai-responses", "anthropic", "gemini"])
async def test_a_models_control_characters_do_not_reach_the_terminal(logged, dialect, config):
    lines = await logged(Reply(calls=[Call("a\x1b[2J\nforged", "{}")]), config=config, dialect=dialect)
    assert r"a\x1b[2J\nforged" in lines[1]
    assert all(line.isprintable() and not line.startswith("forged") for line in lines)


def test_a_traceback_keeps_its_lines(capfd):
    with pytest.raises(ZeroDivisionError) as raised:
        _ = 1 / 0
    make_log(Settings({}, log_format="text")).error("internal_error", **described(raised.value))
    heading, place, source, *_ = steady(capfd.readouterr().err)
    assert heading == "internal_error error=ZeroDivisionError"
    assert (__file__ in place, source.strip()) == (True, "_ = 1 / 0")
