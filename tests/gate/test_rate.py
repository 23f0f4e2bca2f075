"""G4, judged by the times at which requests reached the broker."""

import asyncio
import time

from gateway.drill.calls import cancel, modify, place
from tests.account import eventually

SHARE = place(quantity=1)
OPTION = place(exchange="NFO", symbol="NIFTY27JAN26000CE", quantity=65, limit_price="199.00")


def busiest_second(ledger):
    times = [entry["at"] for entry in ledger]
    return max(sum(start <= at <= start + 1 for at in times) for start in times)


async def hold_slots(account, count, seconds):
    """The broker sits on its replies, so the window stays full however slow this machine is."""
    before = len(await account.ledger())
    await account.at_broker("faults", next_write="hang", count=count, seconds=seconds)
    sending = asyncio.gather(*(account.submit(SHARE) for _ in range(count)))

    async def have_arrived():
        return len(await account.ledger()) == before + count

    await eventually(have_arrived)
    return sending


async def test_no_second_holds_more_than_ten_of_a_clients_requests(new_account, inside):
    accounts = [new_account() for _ in range(3)]
    await accounts[0].set_limits(broker_orders_per_second=50)
    until = time.monotonic() + 3.5

    async def press(account, sir):
        while time.monotonic() < until:
            reply = await account.send(sir)
            if reply.http == 201:
                await account.send(cancel(reply.body["order_id"]))
            await asyncio.sleep(0.03)

    await asyncio.gather(*(press(each, sir) for each in accounts for sir in (SHARE, OPTION) * 3))

    for account in accounts:
        ledger = await account.ledger()
        assert len(ledger) > 10 >= busiest_second(ledger)
    assert {"NSE", "NFO"} <= {entry["fields"].get("exchange") for entry in await inside.calls.sim("ledger")}


async def test_staff_cannot_raise_a_clients_rate_above_ten(account, calls):
    asked = {"limits": {"orders_per_second": 11}, "reason": "A test."}

    assert (await calls.call("risk", "PATCH", f"/v1/limits/client/{account.id}", asked)).http == 422


async def test_a_full_window_stops_that_client_alone_in_every_segment(account, new_account):
    held = await hold_slots(account, 10, 2)

    for sir in (SHARE, OPTION):
        reply = await account.send(sir, "key")
        assert (reply.http, reply.codes, reply.headers["Retry-After"]) == (429, ["RATE_EXCEEDED"], "1")
    assert (await new_account().send(SHARE)).http == 201

    await held
    await asyncio.sleep(1.01)
    assert (await account.send(OPTION, "key")).http == 201


async def test_a_slot_is_held_until_a_second_after_the_reply(account):
    await account.set_limits(orders_per_second=1)
    [first] = await (await hold_slots(account, 1, 1.2))

    async def is_modified():
        return (await account.send(modify(first["order_id"], quantity=2))).http == 201

    await eventually(is_modified)
    placed, modified = await account.ledger()
    assert modified["at"] - placed["at"] >= 2.2


async def test_denials_take_no_slot(account):
    await asyncio.gather(*(account.send(place(quantity=400)) for _ in range(20)))

    assert [reply.http for reply in await asyncio.gather(*(account.send(SHARE) for _ in range(10)))] == [
        201
    ] * 10


async def test_a_cancel_waits_for_a_slot_and_goes_ahead_of_new_orders(account):
    await account.set_limits(orders_per_second=1)
    order_id = (await account.submit(SHARE))["order_id"]
    await asyncio.sleep(1.01)
    held = await hold_slots(account, 1, 0.5)
    cancelling = asyncio.create_task(account.send(cancel(order_id)))

    async def press():
        while not cancelling.done():
            await account.send(SHARE)

    await asyncio.gather(held, *(press() for _ in range(6)))

    ledger = await account.ledger()
    assert ((await cancelling).http, ledger[2]["op"], busiest_second(ledger)) == (201, "cancel", 1)
