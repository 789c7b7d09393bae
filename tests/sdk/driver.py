"""What every client under test is given, and what it reports.

Each client runs its own tool loop with one tool, `note(text: str)`, and with its own retries off.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.metadata import version

MODEL = "scripted-model"
KEY = "unused"
PROMPT = "Take two notes."


@dataclass
class Run:
    """One conversation. The client is given the first four fields, and the rest is what came of it."""

    dialect: str
    url: str
    stream: bool = True
    idle_seconds: float | None = None
    ran: list = field(default_factory=list)
    shown: str = ""
    error: str | None = None

    def tool(self):
        def note(text: str) -> str:
            """Save a note."""
            self.ran.append(text)
            return f"saved {text}"

        return note

    def show_responses_event(self, event):
        if event.type == "response.output_text.delta":
            self.shown += event.delta


@dataclass(frozen=True)
class Client:
    """`name` is its heading and its row in docs/clients.md."""

    name: str
    version: str
    dialects: tuple[str, ...]
    converse: Callable[[Run], None]
    run_snippet: Callable[[str], str]

    @property
    def hides_errors(self):
        """OpenAI's runner replaces every API error with one of its own, so the docs give it no snippet."""
        return self.name.startswith("ResponsesToolRunner")

    def reports(self, run, pattern):
        return bool(re.search("ToolRunnerError" if self.hides_errors else pattern, run.error or ""))


def python_client(name, package, dialects, loop):
    def converse(run):
        try:
            loop(run)
        except Exception as error:
            run.error = _describe(error)

    return Client(name, version(package), tuple(dialects), converse, _run_python)


def _run_python(source):
    printed = []
    try:
        exec(source, {"print": printed.append})
    except Exception as error:
        printed.append(_describe(error))
    return "\n".join(map(str, printed))


def _describe(error):
    return f"{type(error).__name__}: {error}"
