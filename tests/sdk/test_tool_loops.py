import pytest

from tests.sdk.scenarios import FAULTS, HEALTHY, TEXT, at_once, results_sent


@pytest.mark.parametrize("stream", [True, False], ids=["streamed", "plain"])
def test_a_healthy_batch_runs_and_its_results_return_under_their_ids(
    converse, gateway, upstream, client, dialect, stream
):
    run = converse(gateway, at_once(HEALTHY), stream=stream)

    assert (run.ran, run.error) == (["A", "B"], None)
    assert run.shown == "Saving.Done." if stream else run.shown.endswith("Done.")
    _, follow_up = upstream.requests
    assert follow_up.streamed == stream
    (first_id, first), (second_id, second) = results_sent(follow_up)
    assert "saved A" in first and "saved B" in second
    sends_no_ids = (client.name, dialect) == ("LangChain", "gemini")  # Gemini then matches by position.
    assert (first_id, second_id) == ((None, None) if sends_no_ids else ("call_a", "call_b"))


@pytest.mark.parametrize(
    ("stream", "text"), [(True, ""), (True, TEXT), (False, "")], ids=["before text", "after text", "plain"]
)
def test_a_bad_batch_runs_nothing_and_surfaces_the_reason(
    converse, gateway, upstream, client, dialect, stream, text, subtests
):
    for fault in (fault for fault in FAULTS if fault.can_occur(dialect, stream)):
        with subtests.test(fault.name):
            run = converse(gateway, fault.answer(text), stream=stream)

            assert run.ran == []
            assert client.reports(run, f"callgate: {fault.reason}: "), run.error
            assert run.shown == text
            assert len(upstream.requests) == 1
