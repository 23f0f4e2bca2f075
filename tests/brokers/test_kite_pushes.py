import asyncio
import json
from contextlib import aclosing

import pytest

from brokers import line
from brokers.money import RUPEE
from brokers.sim.kite import pushes
from tests.brokers.kite import LOGIN

pytestmark = pytest.mark.timeout(20)


async def test_every_change_of_an_order_is_pushed(kite):
    async with aclosing(kite.reader.updates(LOGIN)) as updates:
        assert await anext(updates) is None
        order_id = await kite.place(price=1500 * RUPEE)
        reports = [await anext(updates) for _ in range(2)]

    assert [(each.broker_order_id, each.state, each.filled) for each in reports] == [
        (order_id, "live", 0),
        (order_id, "filled", 10),
    ]


async def test_a_stream_outlives_the_time_out_for_requests(impatient_kite, sim):
    async with aclosing(impatient_kite.reader.updates(LOGIN)) as updates:
        await anext(updates)
        update = asyncio.ensure_future(anext(updates))
        await asyncio.sleep(0.6)
        order_id = await sim.place()

        assert (await update).broker_order_id == order_id


async def test_an_unreadable_push_is_signalled_and_a_heartbeat_is_not(canned, sim):
    row = await sim.row(await sim.place())
    canned.frames = [b"\x00", '{"type": "order", "data": {}}', json.dumps({"type": "order", "data": row})]

    connected, unreadable, report = [update async for update in canned.kite.reader.updates(LOGIN)]

    assert (connected, unreadable, report.broker_order_id) == (None, None, row["order_id"])


async def test_a_stream_ends_without_an_error_when_the_login_does(kite, sim):
    """An error would carry the address, which holds the token."""
    updates = kite.reader.updates(LOGIN)
    await anext(updates)

    await sim.control("sessions", client="DEMO1")

    assert [update async for update in updates] == []
    assert [update async for update in kite.reader.updates(LOGIN)] == []


async def test_a_silent_stream_ends(kite, monkeypatch):
    monkeypatch.setattr(line, "STREAM_SILENCE_SECONDS_MAX", 0.05)
    monkeypatch.setattr(pushes, "HEARTBEAT_SECONDS", 600)

    async with asyncio.timeout(5):
        assert [update async for update in kite.reader.updates(LOGIN)] == [None]
