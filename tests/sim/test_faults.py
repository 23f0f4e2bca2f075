import asyncio
import time

import aiohttp
import pytest

from tests.sim.client import pick


@pytest.mark.parametrize(
    ("fault", "status", "text", "orders"),
    [
        ("empty_body", 400, b"", 1),
        ("timeout_400", 400, b"Order request timed out", 1),
        ("html", 502, b"<html>", 1),
        ("null_data", 200, b'"data":null', 1),
        ("truncated", 200, b'{"status"', 1),
        ("redirect", 307, b"", 1),
        ("reject", 400, b"MarginException", 0),
        ("rate_limit", 429, b"Too many requests", 0),
    ],
)
async def test_a_fault_spoils_one_reply(sim, fault, status, text, orders):
    await sim.control("faults", next_write=fault)

    reply = await sim.try_place()

    assert reply.status == status
    assert text in reply.body if text else not reply.body
    assert not reply.body.endswith(b"}}")
    assert len(await sim.truth("orders")) == orders
    assert len(await sim.truth("ledger")) == 1
    assert await sim.place()


@pytest.mark.parametrize(("fault", "orders"), [("drop_reply", 1), ("lost", 0)])
async def test_a_closed_connection_does_not_say_whether_the_order_is_live(sim, fault, orders):
    await sim.control("faults", next_write=fault)

    with pytest.raises(aiohttp.ServerDisconnectedError):
        await sim.try_place()

    assert len(await sim.truth("orders")) == orders
    assert len(await sim.truth("ledger")) == 1


async def test_a_timed_out_order_trades_unseen_and_shows_later(sim):
    await sim.control("faults", next_write="timeout_400", seconds=0.4)
    await sim.try_place(price="1500")

    [order] = await sim.truth("orders")
    assert order["state"] == "filled"
    assert await sim.read("/orders") == await sim.read("/trades") == await sim.net_positions() == []
    assert await sim.reaches(order["order_id"], "COMPLETE")
    assert [row["quantity"] for row in await sim.net_positions()] == [10]


async def test_a_timed_out_cancel_shows_later(sim):
    order_id = await sim.place()
    await sim.control("faults", next_write="timeout_400", seconds=0.4)
    await sim.cancel(order_id)

    assert await sim.status(order_id) == "OPEN"
    assert await sim.reaches(order_id, "CANCELLED")


async def test_a_hung_write_answers_late(sim):
    await sim.control("faults", next_write="hang", seconds=0.2)

    order_id = await sim.place()

    assert time.time() - (await sim.truth("orders"))[0]["placed_at"] > 0.15
    assert await sim.status(order_id) == "OPEN"


async def test_a_late_rejection_never_fills(sim):
    await sim.control("faults", next_write="late_reject", seconds=0.1)
    order_id = await sim.place(price="1500")
    await sim.move_quote("1400")

    assert await sim.reaches(order_id, "REJECTED")
    assert "Insufficient funds" in (await sim.row(order_id))["status_message"]
    assert await sim.read("/trades") == []


async def test_an_order_can_fill_during_a_slow_cancel(sim):
    await sim.control("faults", next_write="slow_cancel", seconds=0.4)
    order_id = await sim.place()
    await sim.cancel(order_id)
    await sim.control("fills", order_id=order_id, quantity=4)

    assert await sim.status(order_id) == "CANCEL PENDING"
    assert await sim.reaches(order_id, "CANCELLED")
    assert pick(await sim.row(order_id), "filled_quantity", "cancelled_quantity") == (4, 6)


async def test_an_ignored_change_is_acknowledged_and_not_applied(sim):
    await sim.control("faults", next_write="ignored", count=2)
    order_id = await sim.place()

    assert (await sim.modify(order_id, quantity=5)).status == (await sim.cancel(order_id)).status == 200
    assert pick(await sim.row(order_id), "status", "quantity") == ("OPEN", 10)


async def test_a_fault_for_one_client_spares_the_others_and_can_be_cleared(sim):
    other = sim.as_client("DEMO2")
    await sim.control("faults", next_write="reject", client="DEMO2", count=5)

    assert [(await each.try_place()).status for each in (sim, other, other)] == [200, 400, 400]
    await sim.control("faults", clear=True)
    assert await other.place()


@pytest.mark.parametrize(("fault", "status"), [("error", 500), ("html", 502), ("null_data", 200)])
async def test_a_read_fault_spoils_its_paths_until_it_is_lifted(sim, fault, status):
    await sim.control("faults", reads=fault, paths=["/trades"])

    reply = await sim.request("GET", "/trades")
    assert reply.status == status
    assert b"[]" not in reply.body
    assert await sim.read("/orders") == []
    await sim.control("faults", reads=None)
    assert await sim.read("/trades") == []


async def test_lifting_a_hang_releases_the_waiting_reads(sim):
    await sim.control("faults", reads="hang")
    read = asyncio.create_task(sim.read("/orders"))
    await asyncio.sleep(0.1)
    assert not read.done()

    await sim.control("faults", reads=None)

    assert await asyncio.wait_for(read, 2) == []


async def test_stale_reads_go_back_one_version_every_second_time(sim):
    order_id = await sim.place(price="1500")
    await sim.control("faults", reads="stale")

    assert [await sim.status(order_id) for _ in range(4)] == ["COMPLETE", "OPEN", "COMPLETE", "OPEN"]
