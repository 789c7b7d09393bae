import re

import pytest

from gateway.guard import WARNABLE
from gateway.server.inspector.advice import ADVICE, is_retried
from gateway.testing.replies import Call, Reply
from gateway.wire.faults import Reason
from tests.pages import ROOT, text

VERDICTS, _, OWN_ERRORS = text("docs/reasons.md").partition("## The gateway's own errors")


def rows(section):
    lines = [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("| `")]
    return {name.strip("`"): cells for name, *cells in lines}


def test_there_is_a_row_for_each_reason_and_no_other():
    assert list(rows(VERDICTS)) == list(Reason)


@pytest.mark.parametrize("reason", Reason)
def test_a_row_agrees_with_the_code(reason):
    _, status, warn, retries, advice = rows(VERDICTS)[reason]
    assert int(status) == reason.status
    assert warn == ("yes" if reason in WARNABLE else "no")
    assert advice == ADVICE[reason]
    if reason is not Reason.UPSTREAM_FAILED:  # the server decides that one, by its cause
        assert (retries == "yes") == is_retried(reason, offset=None)
        assert (retries != "no") == is_retried(reason, offset=0)


def test_each_of_the_gateways_own_errors_is_listed_with_its_status():
    source = "".join(file.read_text() for file in (ROOT / "gateway/server").rglob("*.py"))
    raised = re.findall(r'RejectedError\(\s*(\d+),\s*(?:"|Reason\.)(\w+)', source)
    listed = [(cells[1], name) for name, cells in rows(VERDICTS).items()]
    listed += [(status, name) for name, cells in rows(OWN_ERRORS).items() for status in cells[0].split(", ")]
    assert raised and {(status, code.lower()) for status, code in raised} - set(listed) == set()


async def test_the_example_is_a_real_refusal(rig):
    response, body = await (await rig(Reply(calls=[Call("search_web", "{}")]))).ask()
    assert f"HTTP/1.1 {response.status} {response.reason}" in VERDICTS
    assert f"x-callgate-reason: {response.headers['x-callgate-reason']}" in VERDICTS
    assert body.decode() in VERDICTS
