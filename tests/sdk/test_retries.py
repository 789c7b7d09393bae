import pytest

from tests.sdk.scenarios import HEALTHY, INVALID, at_once, results_sent, slowly

# Its timer counts parsed events, and Responses has none that may come before `response.created`.
TIMES_OUT_WHILE_BUFFERED = {("LangChain", "openai-responses")}


@pytest.fixture(scope="module")
def retrying_gateway(serve):
    with serve("retries = 1\nheartbeat_seconds = 0.1") as gateway:
        yield gateway


@pytest.mark.parametrize("stream", [True, False], ids=["streamed", "plain"])
def test_a_mended_batch_runs_each_tool_once(converse, retrying_gateway, upstream, stream):
    run = converse(retrying_gateway, INVALID.answer("Discarded."), at_once(HEALTHY), stream=stream)

    assert (run.ran, run.error) == (["A", "B"], None)
    assert run.shown == "Saving.Done." if stream else run.shown.endswith("Done.")
    _, second_attempt, follow_up = upstream.requests
    assert b"/text" in second_attempt.body
    assert len(results_sent(follow_up)) == 2


def test_heartbeats_carry_a_client_through_both_attempts(converse, retrying_gateway, client, dialect):
    run = converse(retrying_gateway, slowly(INVALID.reply, 0.6), slowly(HEALTHY, 1.5), idle_seconds=1)

    if (client.name, dialect) in TIMES_OUT_WHILE_BUFFERED:
        assert run.ran == []
        assert "StreamChunkTimeoutError" in str(run.error)
    else:
        assert (run.ran, run.shown, run.error) == (["A", "B"], "Saving.Done.", None)


def test_the_last_refusal_surfaces_after_heartbeats(converse, retrying_gateway, upstream, client):
    run = converse(retrying_gateway, slowly(INVALID.reply, 0.3), INVALID.answer())

    assert run.ran == []
    assert client.reports(run, "callgate: schema_invalid: "), run.error
    assert len(upstream.requests) == 2
