"""Limits on size and value, the broker's windows, and the firm's totals."""

import asyncio

import pytest

from gateway.drill.calls import cancel, modify
from tests.account import eventually
from tests.trading.desk import (
    HIGH_CALL,
    INFY,
    INFY_CNC,
    LOW_CALL,
    M_AND_M,
    buy,
    denial,
    held,
    rupees,
    sell,
    sent,
)

SAIL = held("NSE", "SAIL", "MIS")
OFF_TICK = buy(SAIL, 1, "99.001")


@pytest.fixture
async def firm(desk):
    """Sets the firm's limits for one test."""
    layers = (await desk.do("GET", "/v1/limits"))["items"]
    before = next(each["limits"] for each in layers if each["layer"] == "firm")
    changed = set()

    async def limit(**limits):
        changed.update(limits)
        await desk.limit(None, **limits)

    yield limit
    await desk.limit(None, **{name: before.get(name) for name in changed})


@pytest.mark.parametrize(
    ("name", "value", "code"),
    [
        ("order_quantity", 10, "ORDER_QUANTITY_EXCEEDED"),
        ("order_value", "14900", "ORDER_VALUE_EXCEEDED"),
    ],
)
async def test_a_cap_on_one_order_binds_a_place_and_a_modify(desk, account, name, value, code):
    await desk.limit(account, **{name: value})

    assert await denial(account, buy(INFY, 11, 1490)) == [code]
    order = await account.submit(buy(INFY, 10, 1490))
    assert await denial(account, modify(order["order_id"], quantity=11)) == [code]


@pytest.mark.parametrize(
    ("name", "fits", "code"),
    [
        # Filled: 10 INFY bought at 1,500. Resting: a buy of 10 INFY at 1,490, a sale of 10 M&M at 3,010.
        ("open_order_value", 14_900 + 30_100, "OPEN_ORDER_VALUE_EXCEEDED"),
        ("trading_value", 15_000 + 14_900, "TRADING_LIMIT_EXCEEDED"),
        ("exposure", 15_000 + 14_900 + 30_100, "EXPOSURE_EXCEEDED"),
        ("turnover", 15_000 + 14_900 + 30_100, "TURNOVER_EXCEEDED"),
        ("security_value", 15_000 + 14_900, "SECURITY_LIMIT_EXCEEDED"),
    ],
)
async def test_a_cumulative_limit_counts_what_came_before_to_the_paisa(desk, account, name, fits, code):
    entry = await account.submit(buy(INFY, 10, 1500))
    await account.submit(buy(INFY, 10, 1490))
    await account.submit(sell(M_AND_M, 10, 3010))
    await account.reaches(entry["order_id"], state="filled")
    await desk.limit(account, **{name: str(fits + 1480)})

    assert await denial(account, buy(INFY, 1, "1480.10")) == [code]
    await account.submit(buy(INFY, 1, 1480))


async def test_the_position_limit_counts_lots_held_and_working(desk, account):
    await account.at_broker("positions", **LOW_CALL, quantity=65)
    await desk.limit(account, position_lots=3)
    await account.submit(buy(LOW_CALL, 65, 199))

    assert await denial(account, buy(LOW_CALL, 130, 198)) == ["POSITION_LIMIT_EXCEEDED"]
    await account.submit(buy(LOW_CALL, 65, 198))
    await account.submit(buy(HIGH_CALL, 195, 79))


async def test_an_order_in_doubt_is_accounted_for_before_its_twin_goes(account):
    await account.at_broker("faults", next_write="lost")
    assert (await account.send(buy(INFY, 10, 1490))).body["status"] == "unknown"

    assert await denial(account, buy(INFY, 10, 1490)) == ["DUPLICATE_ORDER"]
    await account.submit(buy(INFY, 11, 1490))


async def test_the_brokers_windows_keep_room_for_exits_and_outlast_redis(desk, new_account):
    accounts = {"orders_per_minute": new_account(), "orders_per_day": new_account()}
    resting = {}
    for name, account in accounts.items():
        await account.at_broker("positions", **M_AND_M, quantity=2)
        await desk.limit(account, **{name: 4})
        for quantity in (1, 2, 3):
            resting[name] = await account.submit(buy(INFY, quantity, 1490))
        assert await denial(account, buy(INFY, 4, 1490)) == ["BROKER_QUOTA_EXCEEDED"]

    await desk.flush_redis()

    for name, account in accounts.items():
        assert await denial(account, buy(INFY, 4, 1490)) == ["BROKER_QUOTA_EXCEEDED"]
        sale = await account.submit(sell(M_AND_M, 1, 3000))
        assert await denial(account, sell(M_AND_M, 1, 3001)) == ["BROKER_QUOTA_EXCEEDED"]
        await account.submit(cancel(resting[name]["order_id"]))
        # The firm's totals, which later tests measure from, move until the broker has confirmed both.
        await account.reaches(sale["order_id"], state="filled")
        await account.reaches(resting[name]["order_id"], state="cancelled")


async def firm_holds(desk, account, name):
    """Once each share has been published, which two equal readings a step apart show."""

    async def steady():
        first = await rupees(desk, account, OFF_TICK, "firm", name)
        await asyncio.sleep(0.6)
        return first == await rupees(desk, account, OFF_TICK, "firm", name) and [int(first)]

    return (await eventually(steady))[0]


@pytest.mark.parametrize(
    ("name", "fact", "code"),
    [
        ("firm_exposure", "exposure", "FIRM_EXPOSURE_EXCEEDED"),
        ("firm_security_value", "security", "FIRM_SECURITY_LIMIT_EXCEEDED"),
    ],
)
async def test_a_firm_cap_spans_clients_outlasts_redis_and_is_released_by_a_cancel(
    desk, firm, new_account, name, fact, code
):
    one, other = new_account(), new_account()
    await firm(**{name: str(await firm_holds(desk, one, fact) + 99 * 100)})
    order = await one.submit(buy(SAIL, 60, 99))
    assert await denial(other, buy(SAIL, 41, 99)) == [code]
    await other.submit(buy(SAIL, 40, 99))

    await desk.flush_redis()
    assert await denial(other, buy(SAIL, 1, 99)) == [code]
    if fact == "exposure":
        assert await denial(other, buy(INFY, 1, 1490)) == [code]

    await one.submit(cancel(order["order_id"]))

    async def fits():
        return (await other.send(buy(SAIL, 60, 99))).http == 201

    await eventually(fits)
    assert await denial(one, buy(SAIL, 1, 99)) == [code]


async def test_racing_clients_overshoot_a_firm_cap_by_at_most_one_order_each_but_the_first(
    desk, firm, new_account
):
    accounts = [new_account() for _ in range(6)]
    await asyncio.gather(*(account.send(OFF_TICK) for account in accounts))
    await firm(firm_security_value=str(await firm_holds(desk, accounts[0], "security") + 2 * 990))

    await asyncio.gather(*(account.send(buy(SAIL, 10, 99)) for account in accounts for _ in range(5)))

    placed = sum([len(await account.ledger()) for account in accounts])
    assert 2 <= placed <= 2 + len(accounts) - 1


async def test_exits_and_cancels_pass_with_every_limit_at_its_tightest(desk, firm, account):
    await account.at_broker("positions", **INFY, quantity=900)
    await account.at_broker("positions", **LOW_CALL, quantity=-130)
    await account.at_broker("holdings", exchange="NSE", symbol="INFY", quantity=50)
    await desk.limit(account, exposure="10 crore")
    resting = await account.submit(buy(M_AND_M, 1, 2990))
    await desk.limit(account, exposure=None)
    await account.at_broker("funds", cash="0.01")
    await account.at_broker("faults", reads="error", paths=["/margins/basket", "/user/margins"])
    sums = "order_value open_order_value trading_value turnover exposure security_value daily_loss"
    await firm(
        **dict.fromkeys((*sums.split(), "firm_exposure", "firm_security_value"), "1"),
        **dict.fromkeys(("order_quantity", "position_lots", "var_bps", "shortfall_bps", "sector_bps"), 1),
        **dict.fromkeys(("var_action", "shortfall_action", "sector_action", "vix_action"), "deny"),
        vix=100,
        discipline=True,
        ban_exits_only=True,
        restricted=["INFY", "NIFTY", "M&M"],
    )
    assert len(await denial(account, buy(INFY, 2, 1490))) > 12

    await account.submit(cancel(resting["order_id"]))
    await account.submit(buy(LOW_CALL, 130, 200))
    leaving = await account.submit(sell(INFY, 800, 1510, stop_loss="1"))
    await account.submit(modify(leaving["order_id"], quantity=900, limit_price="1500"))
    await account.submit(sell(INFY_CNC, 50, 1500))

    assert (await sent(account, "quantity"))[2:] == [("130",), ("800",), ("900",), ("50",)]
    assert await desk.margin_calls(account) == 0
