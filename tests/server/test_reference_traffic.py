"""Every recorded and authored exchange, through real sockets."""

from yarl import URL

from gateway.testing.upstream import RawAnswer
from tests.exchanges import reference_exchanges
from tests.judging import judge, split
from tests.reference import needs_reference

pytestmark = needs_reference


async def test_each_exchange_gets_its_verdict(rig):
    running = await rig(config='log_level = "error"')
    for exchange in reference_exchanges():
        headers = {"Content-Type": exchange.content_type} if exchange.content_type else {}
        running.upstream.queue.append(
            RawAnswer(split(exchange.body, 4096), headers=headers, reset=exchange.reset)
        )
        async with running.http.post(URL(exchange.path, encoded=True), json=exchange.request) as response:
            received = await response.read()
        decision = running.decisions.pop()
        if exchange.allowed:
            assert (response.status, received) == (200, exchange.body), exchange.id
            continue
        assert decision.reason in exchange.reasons, exchange.id
        assert f"callgate: {decision.reason}: ".encode() in received, exchange.id
        # What came before the refusal is a start of the body in which the guard finds no call.
        shown = received[: decision.bytes_forwarded]
        assert exchange.body.startswith(shown), exchange.id
        assert not judge(exchange.path, exchange.request, shown).guard.batch.calls, exchange.id
        assert len(received) - len(shown) < 2000, exchange.id
