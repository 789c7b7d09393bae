"""The soak runs at a small size: they pass a gateway that guards, and fail one that does not."""

import sys

import pytest

from bench.soak import streams
from bench.soak.rig import rigged

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The soak runs read /proc.")


async def figures():
    async with rigged(scale=64 / streams.STREAMS, case="") as rig:
        return dict((await streams.run(rig)).rows)


async def test_concurrent_streams_each_get_their_own_verdict():
    found = await figures()
    assert found["wrong verdicts"] == found["streams with another's bytes"] == "0"
    assert found["faulty streams that showed any part of a call"] == "0"


async def test_a_gateway_that_only_observes_fails_the_run(monkeypatch):
    monkeypatch.setattr(streams, "NO_HEARTBEATS", 'guard.mode = "observe"')
    found = await figures()
    assert found["wrong verdicts"] == found["faulty streams that showed any part of a call"] == "32"
