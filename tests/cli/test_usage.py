import sys

import pytest
from click.testing import CliRunner

from gateway.cli import main


def test_the_help_cuts_no_summary_short():
    commands = CliRunner().invoke(main, ["--help"]).output.partition("Commands:")[2]
    assert "print the base URLs to give your SDK." in " ".join(commands.split())
    assert "..." not in commands


def test_a_mistyped_command_gets_the_nearest():
    main.commands.clear()
    done = CliRunner().invoke(main, ["server"])
    assert done.exit_code == 2 and "'serve'" in done.output


@pytest.mark.parametrize(
    "command", [["serve"], ["run", "--", sys.executable, "-c", ""]], ids=["serve", "run"]
)
@pytest.mark.parametrize(
    ("option", "lacking"), [("--record-mode=all", "--record"), ("--replay-pace=fast", "--replay")]
)
def test_an_option_that_would_do_nothing_names_what_it_lacks(command, option, lacking):
    done = CliRunner().invoke(main, [command[0], "--upstream=http://127.0.0.1:9", option, *command[1:]])
    assert done.exit_code == 2 and done.output.endswith(f" with {lacking}\n")


def test_the_folder_may_come_from_elsewhere(tmp_path):
    arguments = ["run", "--upstream=http://127.0.0.1:9", "--record-mode=all", "--", sys.executable, "-c", ""]
    done = CliRunner(env={"CALLGATE_RECORD__DIRECTORY": str(tmp_path)}).invoke(main, arguments)
    assert (done.exit_code, done.output) == (0, "callgate: no requests\n")
