"""Market orders, bands, surveillance lists, delivery and self-trade."""

import asyncio

import pytest

from gateway.drill.calls import cancel, modify
from tests.account import eventually
from tests.trading.desk import (
    INFY,
    INFY_CNC,
    LOW_CALL,
    M_AND_M,
    arrange,
    at_market,
    buy,
    denial,
    held,
    sell,
    sent,
    share,
)

SETTINGS = {"quote_age_ms": 3_000}
BANDS = {
    **dict.fromkeys(("INFY", "M&M", "M&MFIN", "MOVER", "LIVE", "SINKER", "NOBAND"), "EQ,x,No Band,-"),
    "FILED": "EQ,x,2,-",
    "WATCHED": "EQ,x,20,-",
    "TFT": "BE,x,5,-",
    "GSMONE": "EQ,x,5,GSM STAGE - I",
    "GSMTWO": "EQ,x,5,GSM STAGE - II",
}


def mis(symbol):
    return held("NSE", symbol, "MIS")


def cnc(symbol):
    return held("NSE", symbol, "CNC")


@pytest.fixture(scope="module", autouse=True)
def _market(served):
    async def steps(desk):
        await desk.list_instruments(*map(share, [*BANDS][2:]), share("UNLISTED"))
        await desk.load("Symbol,Series,Security Name,Band,Remarks", *map(",".join, BANDS.items()))
        await desk.load("symbol,measure,stage", "WATCHED,ASM,1")
        for symbol in ("FILED", "NOBAND"):
            unbanded = {"exchange": "NSE", "symbol": symbol, "lower_limit": 0, "upper_limit": 0}
            await desk.calls.sim("quotes", unbanded)
        await desk.move(mis("LIVE"), "100.05", lower_limit="98", upper_limit="102")

    arrange(served, steps)


async def test_a_market_order_needs_protection_and_is_valued_and_sent_at_that_price(desk, account):
    await desk.limit(account, order_value="15150")

    assert await denial(account, at_market(INFY, "BUY", 10)) == ["MARKET_ORDER_UNPROTECTED"]
    for protection, code in (("0", "MARKET_ORDER_UNPROTECTED"), ("1.01", "ORDER_VALUE_EXCEEDED")):
        assert await denial(account, at_market(INFY, "BUY", 10, market_protection=protection)) == [code]
    assert await denial(account, at_market(INFY, "BUY", 1, market_protection="5.01")) == [
        "PRICE_OUTSIDE_COLLAR"
    ]
    await account.submit(at_market(INFY, "BUY", 10, market_protection="1"))
    await account.submit(
        at_market(M_AND_M, "SELL", 1, order_type="SL-M", trigger_price="2900", market_protection="1")
    )

    assert await sent(account, "order_type", "price") == [("LIMIT", "1515.00"), ("SL", "2871.00")]


async def test_a_market_order_in_doubt_guards_against_its_twin_although_the_price_moved(desk, account):
    order = at_market(mis("MOVER"), "BUY", 10, market_protection="1")
    await account.at_broker("faults", next_write="lost")
    assert (await account.send(order)).body["status"] == "unknown"
    await desk.move(mis("MOVER"), "101")

    assert await denial(account, order) == ["DUPLICATE_ORDER"]


async def test_a_market_exit_near_a_circuit_is_priced_at_the_edge_of_the_band(desk, account):
    await account.at_broker("positions", **mis("SINKER"), quantity=10)
    await desk.move(mis("SINKER"), "99", lower_limit="98.52")

    await account.submit(at_market(mis("SINKER"), "SELL", 10, market_protection="3"))

    assert await sent(account, "price") == [("98.55",)]


async def test_an_option_takes_no_stop_market_order(account):
    stop = {"trigger_price": "210", "market_protection": "1", "order_type": "SL-M"}

    assert await denial(account, at_market(LOW_CALL, "BUY", 65, **stop)) == ["STOP_MARKET_ON_OPTION"]
    await account.submit(buy(LOW_CALL, 65, 212, order_type="SL", trigger_price="210"))


@pytest.mark.parametrize("symbol", ["LIVE", "FILED"])
async def test_a_price_stays_inside_the_live_band_or_else_the_files(account, symbol):
    line = mis(symbol)

    assert await denial(account, buy(line, 1, "97.95")) == ["PRICE_OUTSIDE_BAND"]
    assert await denial(account, sell(line, 1, "102.05")) == ["PRICE_OUTSIDE_BAND"]
    await account.submit(sell(line, 1, 102))
    order = await account.submit(buy(line, 1, 98))
    assert await denial(account, modify(order["order_id"], limit_price="97.95")) == ["PRICE_OUTSIDE_BAND"]


async def test_without_any_band_only_an_exit_passes(account):
    await account.at_broker("positions", **mis("NOBAND"), quantity=5)

    assert await denial(account, buy(mis("NOBAND"), 1, 100)) == ["PRICE_OUTSIDE_BAND"]
    await account.submit(sell(mis("NOBAND"), 5, 100))


async def test_the_collar_and_limit_price_protection_bind_at_their_edges(desk, account):
    assert await denial(account, buy(INFY, 1, "1424.90")) == ["PRICE_OUTSIDE_COLLAR"]
    await account.submit(buy(INFY, 1, 1425))
    await desk.limit(account, collar_bps=9_000)

    assert await denial(account, buy(LOW_CALL, 65, "280.05")) == ["PRICE_OUTSIDE_PROTECTION"]
    await account.submit(buy(LOW_CALL, 65, 100))
    await account.submit(buy(LOW_CALL, 65, 280))


@pytest.mark.parametrize("symbol", ["TFT", "GSMONE", "WATCHED", "UNLISTED"])
async def test_a_share_under_surveillance_trades_only_for_delivery_but_can_be_left(account, symbol):
    await account.at_broker("positions", **mis(symbol), quantity=5)

    assert await denial(account, buy(mis(symbol), 1, 99)) == ["INTRADAY_NOT_ALLOWED"]
    await account.submit(buy(cnc(symbol), 1, 99))
    await account.submit(sell(mis(symbol), 5, 100))


async def test_a_share_in_a_late_gsm_stage_can_only_be_sold(account):
    await account.at_broker("holdings", exchange="NSE", symbol="GSMTWO", quantity=5)

    assert "GSM_BUY_NOT_ALLOWED" in await denial(account, buy(cnc("GSMTWO"), 1, 99))
    await account.submit(sell(cnc("GSMTWO"), 5, 100))


async def test_a_delivery_sale_fits_the_holding_and_the_days_buys_less_other_sales(account):
    await account.at_broker("holdings", exchange="NSE", symbol="INFY", quantity=20)
    bought = await account.submit(buy(INFY_CNC, 5, 1500))
    await account.reaches(bought["order_id"], state="filled")
    first = await account.submit(sell(INFY_CNC, 10, 1510))

    assert await denial(account, sell(INFY_CNC, 16, 1510)) == ["INSUFFICIENT_HOLDINGS"]
    await account.submit(sell(INFY_CNC, 15, 1510))
    assert await denial(account, modify(first["order_id"], quantity=11)) == ["INSUFFICIENT_HOLDINGS"]
    await account.submit(modify(first["order_id"], limit_price="1511"))


async def test_a_trade_for_trade_share_bought_today_cannot_be_sold_today(account):
    await account.at_broker("holdings", exchange="NSE", symbol="TFT", quantity=20)
    bought = await account.submit(buy(cnc("TFT"), 5, 100))
    await account.reaches(bought["order_id"], state="filled")

    assert await denial(account, sell(cnc("TFT"), 21, 101)) == ["INSUFFICIENT_HOLDINGS"]
    await account.submit(sell(cnc("TFT"), 20, 101))


async def test_an_order_may_not_reach_the_accounts_own_opposite_order(account):
    resting = await account.submit(buy(INFY, 10, 1495))

    assert await denial(account, sell(INFY, 1, 1495)) == ["SELF_TRADE"]
    above = await account.submit(sell(INFY, 1, 1505))
    assert await denial(account, buy(INFY_CNC, 1, 1505)) == ["SELF_TRADE"]
    assert await denial(account, modify(above["order_id"], limit_price="1495")) == ["SELF_TRADE"]
    await account.submit(cancel(resting["order_id"]))
    await account.submit(sell(INFY, 1, 1495))


async def test_self_trade_spans_the_accounts_of_one_pan_and_orders_placed_elsewhere(desk, new_account):
    one, sibling, stranger = new_account(), new_account(), new_account()
    await desk.one_pan(one, sibling)
    await sibling.at_broker("outside-orders", **INFY, side="BUY", quantity=1, price="1495")

    assert await denial(one, sell(INFY, 1, 1495)) == ["SELF_TRADE"]
    await one.submit(sell(INFY, 1, "1495.10"))
    await stranger.submit(sell(INFY, 1, 1495))


async def test_of_two_racing_orders_that_would_cross_under_one_pan_only_one_goes(desk, new_account):
    async def race():
        one, other = new_account(), new_account()
        await desk.one_pan(one, other)
        await one.submit(buy(M_AND_M, 1, 2990))
        # Neither reaches the broker's book, so whichever is first stays open.
        for account in (one, other):
            await account.at_broker("faults", next_write="lost")
        await asyncio.gather(one.send(buy(INFY, 1, 1495)), other.send(sell(INFY, 1, 1495)))
        return len(await one.ledger()) - 1 + len(await other.ledger())

    assert [await race() for _ in range(4)] == [1] * 4


@pytest.mark.parametrize("line", [INFY, INFY_CNC])
async def test_an_exit_right_behind_its_entry_is_not_blocked(desk, account, line):
    await desk.limit(account, turnover="15000")
    await account.at_broker("faults", pushes=False)

    await account.submit(buy(line, 10, 1500))
    await account.submit(sell(line, 10, 1500))

    assert await sent(account, "transaction_type") == [("BUY",), ("SELL",)]


@pytest.mark.parametrize(("symbol", "price"), [("M&M", 2990), ("M&MFIN", 99)])
async def test_an_ampersand_survives_everywhere(desk, account, symbol, price):
    await account.at_broker("funds", cash=str(price * 5))
    reply = await account.send(buy(mis(symbol), 10, price))

    assert await sent(account, "tradingsymbol") == [(symbol,)]
    assert await desk.margin_calls(account) == 1
    assert (await desk.facts(reply))["instrument"]["underlying"] == symbol
    found = await desk.do("GET", f"/v1/decisions?client_id={account.id}&symbol={symbol.replace('&', '%26')}")
    assert len(found["items"]) == 1
    await desk.limit(account, restricted=[symbol])
    assert "INSTRUMENT_NOT_PERMITTED" in await denial(account, buy(mis(symbol), 1, price))


async def test_a_quote_for_another_instrument_is_dropped_and_the_order_denied(desk, calls, account):
    await calls.sim("faults", {"reads": "wrong_instrument"})
    try:

        async def is_stale():
            return "PRICE_STALE" in (await account.send(buy(LOW_CALL, 1, 199))).codes

        await eventually(is_stale, 10)
        assert await denial(account, buy(LOW_CALL, 65, 199)) == ["PRICE_STALE"]
        assert (await desk.instrument(LOW_CALL))["last_price"] == "200.00"
    finally:
        await calls.sim("faults", {"clear": True})
