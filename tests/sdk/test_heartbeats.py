import pytest

from tests.sdk.scenarios import HEALTHY, slowly

IDLE_SECONDS = 1
HOLD_SECONDS = 2


@pytest.fixture(scope="module")
def beating_gateway(serve):
    with serve("heartbeat_seconds = 0.1") as gateway:
        yield gateway


def test_heartbeats_carry_a_client_through_a_long_hold(converse, beating_gateway):
    run = converse(beating_gateway, slowly(HEALTHY, HOLD_SECONDS), idle_seconds=IDLE_SECONDS)
    assert (run.ran, run.shown, run.error) == (["A", "B"], "Saving.Done.", None)


def test_the_same_client_times_out_when_no_heartbeat_is_due(converse, gateway, client):
    run = converse(gateway, slowly(HEALTHY, 5 * HOLD_SECONDS), idle_seconds=IDLE_SECONDS)
    assert run.ran == []
    assert client.reports(run, "(?i)time(d )?out"), run.error
