"""The ban, the worth of options, freeze quantities, expiry and commodities."""

import pytest

from tests.gate.inside import Inside
from tests.trading.desk import (
    HIGH_CALL,
    LOW_CALL,
    ROOMY,
    WHY,
    arrange,
    buy,
    contract,
    denial,
    held,
    rupees,
    sell,
    sent,
    share,
)

SETTINGS = {"generic_algo_ids": '{"NSE": "99999", "MCX": "99999"}'}

LOT = 4_700
FUTURE, PUT, CALL, NO_DELTA = (
    held("NFO", f"SAIL27JAN{ending}", "NRML") for ending in ("FUT", "100PE", "110CE", "120CE")
)
ACME_FUTURE, ACME_CALL = (held("NFO", f"ACME27JAN{ending}", "NRML") for ending in ("FUT", "110CE"))
NEXT_50, EXPIRING = (held("NFO", symbol, "NRML") for symbol in ("NIFTYNXT5027JANFUT", "NIFTY2710426000CE"))
CRUDE, UNSIZED = (held("MCX", f"{name}27JANFUT", "NRML") for name in ("CRUDEOIL", "ZINC"))


@pytest.fixture(scope="module", autouse=True)
def _market(served):
    async def steps(desk):
        await desk.list_instruments(
            share("ACME"),
            contract("ACME", "FUT", "100", 100),
            contract("ACME", "CE", "2", 100, 110),
            contract("SAIL", "CE", "1", LOT, 120),
            contract("NIFTYNXT50", "FUT", "700", 25),
            contract("NIFTY", "CE", "200", 65, 26_000, expiry="2027-01-04", month="27104"),
            contract("CRUDEOIL", "FUT", "6000", 1, exchange="MCX"),
            contract("ZINC", "FUT", "300", 1, exchange="MCX"),
        )
        freezes = "1,NIFTY,1800", "2,NIFTYNXT50,600", "3,SAIL,188000", "4,ACME,9000"
        await desk.load("S.No.,SYMBOL,VOL_FRZ_QTY", *freezes)
        await desk.load("symbol,mwpl", "SAIL,200000000", "ACME,10000")
        await desk.load("exchange,underlying,units,freeze", "MCX,CRUDEOIL,100,10000")
        await desk.load("date,segment,description", "2027-01-26,commodity,Republic Day")
        await desk.limit(None, **ROOMY)

    arrange(served, steps)


async def fill(account, sir):
    await account.reaches((await account.submit(sir))["order_id"], state="filled")


async def test_the_regulators_illustration_of_the_ban_gives_its_published_answers(account):
    await account.at_broker("positions", **FUTURE, quantity=LOT)

    await fill(account, buy(PUT, LOT, 4))
    await fill(account, sell(CALL, LOT, 2))
    assert await denial(account, buy(FUTURE, LOT, 100)) == ["FNO_BAN"]


async def test_in_a_ban_no_position_opens_but_the_share_trades(account):
    for order in (buy(FUTURE, LOT, 100), sell(FUTURE, LOT, 100), buy(PUT, LOT, 4)):
        assert await denial(account, order) == ["FNO_BAN"]

    await account.submit(buy(held("NSE", "SAIL", "MIS"), 100, 100))


async def test_in_a_ban_net_delta_may_reach_zero_but_not_cross_it(account):
    await account.at_broker("positions", **FUTURE, quantity=-2 * LOT)

    assert "FNO_BAN" in await denial(account, buy(FUTURE, 3 * LOT, 100))
    await account.submit(buy(FUTURE, 2 * LOT, 100))


async def test_in_a_ban_working_orders_count_at_their_worst(account):
    await account.at_broker("positions", **FUTURE, quantity=LOT)
    await account.at_broker("outside-orders", **FUTURE, side="BUY", quantity=5 * LOT, price="99")
    await account.submit(buy(PUT, 2 * LOT, "3.90"))

    assert await denial(account, sell(CALL, LOT, 2)) == ["FNO_BAN"]


async def test_in_a_ban_closing_a_hedge_is_a_breach(account):
    await account.at_broker("positions", **FUTURE, quantity=LOT)
    await account.at_broker("positions", **PUT, quantity=LOT)

    assert "FNO_BAN" in await denial(account, sell(PUT, LOT, 4))


async def test_without_a_delta_only_a_sole_position_can_be_reduced(new_account):
    sole, mixed = new_account(), new_account()
    for account in (sole, mixed):
        await account.at_broker("positions", **NO_DELTA, quantity=LOT)
    await mixed.at_broker("positions", **FUTURE, quantity=LOT)

    assert await denial(sole, buy(PUT, LOT, 4)) == ["FNO_BAN"]
    assert await denial(mixed, sell(NO_DELTA, LOT, 1)) == ["FNO_BAN"]
    await sole.submit(sell(NO_DELTA, LOT, 1))


async def test_a_stock_position_stays_within_a_tenth_of_the_market_wide_limit(account):
    await account.at_broker("positions", **ACME_FUTURE, quantity=800)

    # The call has no delta, so it counts in full.
    assert await denial(account, buy(ACME_CALL, 300, 2)) == ["POSITION_LIMIT_EXCEEDED"]
    await account.submit(buy(ACME_CALL, 200, 2))


async def test_a_naked_short_option_is_worth_its_strike_and_premium(desk, account):
    await desk.limit(account, exposure=str(65 * 26_200))

    assert await denial(account, sell(LOW_CALL, 65, "200.05")) == ["EXPOSURE_EXCEEDED"]
    await account.submit(sell(LOW_CALL, 65, 200))


@pytest.mark.parametrize(
    ("cover", "written", "risk"), [("NRML", "NRML", 500), ("NRML", "MIS", 500), ("MIS", "NRML", 26_000)]
)
async def test_a_spread_is_worth_its_width_if_the_cover_lasts_as_long(desk, account, cover, written, risk):
    await account.at_broker("positions", **HIGH_CALL | {"product": cover}, quantity=65)
    order = sell(LOW_CALL, 65, 200, product=written)

    assert await rupees(desk, account, order, "book", "exposure_after") == 65 * (80 + 200 + risk)


async def test_a_hedge_that_is_only_ordered_covers_nothing(desk, account):
    await account.submit(buy(HIGH_CALL, 65, 79))

    after = await rupees(desk, account, sell(LOW_CALL, 65, 200), "book", "exposure_after")
    assert after == 65 * (79 + 200 + 26_000)


async def test_a_covered_call_adds_only_its_premium_until_the_shares_are_sold(desk, account):
    await account.at_broker("holdings", exchange="NSE", symbol="ACME", quantity=100)
    await desk.limit(account, exposure="200")
    await fill(account, sell(ACME_CALL, 100, 2))

    assert "EXPOSURE_EXCEEDED" in await denial(account, sell(held("NSE", "ACME", "CNC"), 1, 100))


async def test_selling_a_hedge_is_new_risk_until_the_short_is_closed(desk, account):
    await account.at_broker("positions", **HIGH_CALL, quantity=65)
    await account.at_broker("positions", **LOW_CALL, quantity=-65)
    await desk.limit(account, exposure="10 lakh")

    assert "EXPOSURE_EXCEEDED" in await denial(account, sell(HIGH_CALL, 65, 80))
    await fill(account, buy(LOW_CALL, 65, 200))
    await account.submit(sell(HIGH_CALL, 65, 80))


async def test_an_exit_over_the_freeze_quantity_is_told_its_lawful_split(account):
    await account.at_broker("positions", **LOW_CALL, quantity=3_900)

    assert await denial(account, sell(LOW_CALL, 1_820, 200)) == ["FREEZE_QUANTITY_EXCEEDED"]
    (reason,) = (await account.send(sell(LOW_CALL, 3_900, 200))).body["reasons"]
    assert "1755 + 1755 + 390" in reason["remedy"]
    for quantity in (1_755, 1_755, 390):
        await account.submit(sell(LOW_CALL, quantity, 200))


async def test_a_freeze_quantity_belongs_to_its_exact_underlying(account):
    assert await denial(account, buy(NEXT_50, 625, 699)) == ["FREEZE_QUANTITY_EXCEEDED"]
    await account.submit(buy(NEXT_50, 600, 699))


async def test_a_square_off_splits_at_the_freeze_quantity(desk, account):
    await account.at_broker("positions", **LOW_CALL, quantity=3_900)

    report = await desk.do("POST", "/v1/square-offs", {"client_id": account.id, **WHY})

    assert (report["flat"], await sent(account, "quantity")) == (True, [("1755",), ("1755",), ("390",)])


async def test_a_commodity_is_ordered_in_units_and_sent_in_contracts(served, calls, desk, account):
    activate = "UPDATE clients SET segments = '{commodity}' WHERE id = %s"
    await Inside(served, calls).change(activate, account.id)

    assert await denial(account, buy(CRUDE, 150, 6000)) == ["QUANTITY_OFF_LOT"]
    assert "QUANTITY_OFF_LOT" in await denial(account, buy(UNSIZED, 1, 300))
    assert await denial(account, buy(CRUDE, 100, 6000, validity="IOC")) == ["IOC_IN_COMMODITY"]
    reply = await account.send(buy(CRUDE, 100, 6000))

    assert await sent(account, "quantity") == [("1",)]
    assert (await desk.facts(reply))["order"]["value"] == 600_000 * 10_000
    await account.reaches(reply.body["order_id"], state="filled", filled_quantity=100)
    assert await rupees(desk, account, sell(CRUDE, 100, 6000), "book", "exposure") == 600_000


async def test_a_contract_trades_on_its_expiry_day_and_not_after(desk, new_account):
    await new_account().submit(buy(EXPIRING, 65, 199))

    await desk.do("PUT", "/v1/demo/clock", {"at": "2027-01-05T11:00"})
    try:
        assert "CONTRACT_EXPIRED" in await denial(new_account(), buy(EXPIRING, 65, 199))
    finally:
        await desk.do("PUT", "/v1/demo/clock", {"at": "2027-01-04T11:00"})
