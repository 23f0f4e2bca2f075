"""Whatever dies or is emptied, keys, exposure, kills and the rate are as before when the next order passes."""

import asyncio
import shutil
from contextlib import suppress

import aiohttp
import pytest

from gateway.drill.calls import place
from gateway.errors import CannotStart
from tests.account import eventually
from tests.recovery.trader import buy, most_in_a_second

SETTINGS = {"demo_clients": 30, "reconcile_seconds": 0.5}


async def flush_redis(rig):
    with rig.redis() as store:
        store.flushall()


UPSETS = {
    "gateway killed": lambda rig: rig.crash_and_restart(),
    "broker killed": lambda rig: rig.crash_service("broker"),
    "redis killed": lambda rig: rig.crash_service("redis"),
    "redis flushed": flush_redis,
}


@pytest.mark.parametrize("upset", UPSETS.values(), ids=UPSETS)
async def test_keys_exposure_and_kills_survive(rig, trader, new_trader, upset):
    stopped, let_go = new_trader(), new_trader()
    await rig.lift((await rig.kill("client", let_go.id))["id"])
    await trader.submit(buy(200))
    unknown = await trader.lose_reply(place(quantity=201), "lost", "lost")
    resting = await trader.submit(place(quantity=200), "k")
    await rig.kill("client", stopped.id)

    await upset(rig)

    assert await trader.denial(place(quantity=70)) == ["EXPOSURE_EXCEEDED"]
    assert await stopped.denial(place()) == ["KILL_SWITCH"]
    assert (await trader.submit(place(quantity=200), "k"))["order_id"] == resting["order_id"]
    assert (await trader.settled(place(quantity=1), "k")).http == 409
    again = (await trader.settled(place(quantity=201), "lost")).body
    assert (again["status"], again["order_id"]) == ("unknown", unknown["order_id"])
    assert "DUPLICATE_ORDER" in await trader.denial(place(quantity=201))
    await trader.submit(place(quantity=60))
    await let_go.submit(place())
    assert len(await trader.ledger()) == 4


async def test_flushing_redis_gives_no_second_allowance_of_rate(rig, trader):
    await trader.shows(exposure="0.00")
    await asyncio.gather(*(trader.submit(place(quantity=quantity)) for quantity in range(1, 11)))

    await flush_redis(rig)
    await asyncio.gather(*(trader.submit(place(quantity=quantity)) for quantity in range(11, 16)))

    assert most_in_a_second(await trader.ledger()) <= 10


async def test_an_order_on_the_wire_when_the_gateway_dies_is_found_and_not_resent(rig, trader):
    sending = asyncio.create_task(trader.lose_reply(buy(300), "hang", "k"))
    (sent,) = await eventually(trader.ledger)

    await rig.crash_and_restart()
    with suppress(aiohttp.ClientError):
        await sending

    assert "DUPLICATE_ORDER" in await trader.denial(buy(300))
    assert (await trader.submit(buy(300), "k"))["broker_order_id"] == sent["order_id"]
    assert (await trader.quantities(), await trader.ledger()) == ({"INFY": 300}, [sent])


async def test_an_emptied_journal_stops_orders_until_risk_accepts_the_loss(rig, trader, new_trader):
    stopped = new_trader()
    await trader.submit(place(quantity=330))
    await trader.fill(buy(330))
    kill = await rig.kill("client", stopped.id)
    await eventually(lambda: rig.query("SELECT 1 FROM kills WHERE id = %s", kill["id"]))

    async def accept(who):
        return await rig.calls.call(who, "POST", "/v1/journal/accepted-loss", {"reason": "The disk failed."})

    async def has_noticed():
        with suppress(aiohttp.ClientError):
            return "gone" in (await rig.calls.call(None, "GET", "/readyz")).body["parts"]["journal"]

    assert (await accept("risk")).http == 409
    await rig.gateway.stop()
    shutil.rmtree(rig.gateway.data_dir / "journal")
    rig.gateway.launch()
    await eventually(has_noticed, 60)

    assert (await trader.send(place())).http == 503
    assert (await rig.lift(kill["id"])).http == 503
    assert [(await accept(who)).http for who in (trader.agent, "compliance", "risk")] == [403, 403, 200]

    await rig.until_ready()
    await eventually(lambda: "broker_url" in facts_or_nothing(rig))
    rig.calls.facts.update(rig.gateway.facts)
    assert await trader.denial(place(quantity=20)) == ["EXPOSURE_EXCEEDED"]
    assert await stopped.denial(place()) == ["KILL_SWITCH"]
    await trader.submit(place(quantity=1))
    assert len(await trader.ledger()) == 3


def facts_or_nothing(rig):
    with suppress(FileNotFoundError):
        return rig.gateway.facts
    return {}


async def test_an_emptied_database_is_not_taken_for_a_new_install(rig):
    await rig.gateway.stop()
    database, aside = rig.gateway.data_dir / "postgres", rig.gateway.log_file.with_name("postgres")
    database.rename(aside)
    try:
        with pytest.raises(CannotStart, match="The database is empty but the journal has records"):
            await rig.start()
    finally:
        await rig.gateway.stop()
        shutil.rmtree(database)
        aside.rename(database)
