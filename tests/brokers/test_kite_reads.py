import json

import pytest

from brokers import http
from brokers.errors import ReadFailed
from brokers.model import Holding, Position
from brokers.money import RUPEE
from brokers.sieve import PartlyRead
from brokers.sim.kite.market_rows import instrument_token
from tests.brokers.kite import BOOKS, CRUDE_OIL, LOGIN, RESTING_BUY, Kite, kite_success

INFY = {"client": "DEMO1", "exchange": "NSE", "symbol": "INFY"}


def success(data):
    return json.dumps(kite_success(data))


async def test_the_books_give_back_what_was_placed_and_filled(kite, sim):
    order_id = await kite.place()
    await sim.control("fills", order_id=order_id, quantity=4, price="1494.90")

    [order], [trade] = await kite.read("orders"), await kite.read("trades")
    assert (order.broker_order_id, order.tag, order.ticket) == (order_id, "TAG1", RESTING_BUY)
    assert (order.state, order.filled, order.filled_value) == ("live", 4, 4 * 14_949_000)
    assert (trade.broker_order_id, trade.quantity, trade.price) == (order_id, 4, 14_949_000)


async def test_the_portfolio_tells_the_opening_quantity_from_the_present_one(kite, sim):
    await sim.control("positions", **INFY, product="MIS", quantity=-30, price="1400")
    await sim.control("holdings", **INFY, quantity=25, price="1400")
    await kite.place(price=1500 * RUPEE)
    await kite.place(side="SELL", product="CNC")

    assert Position("NSE", "INFY", "MIS", -20, -30, 1400 * RUPEE) in await kite.read("positions")
    assert await kite.read("holdings") == [Holding("NSE", "INFY", 25, 1400 * RUPEE, 1400 * RUPEE)]


async def test_a_seen_row_is_skipped_until_it_changes(kite):
    order_id = await kite.place()
    await kite.place()
    seen = {report.digest for report in await kite.read("orders")}
    assert await kite.reader.orders(LOGIN, seen) == []

    await kite.send("CANCEL_ORDER", order_id)

    [report] = await kite.reader.orders(LOGIN, seen)
    assert (report.broker_order_id, report.state) == (order_id, "cancelled")


async def test_quotes_come_for_the_instruments_that_the_broker_knows(kite):
    [quote] = await kite.reader.quotes(LOGIN, [("NSE", "M&M"), ("NSE", "NOSUCH")])

    assert (quote.symbol, quote.last_price) == ("M&M", 3000 * RUPEE)


async def test_a_quote_carries_its_limits_and_previous_close_or_zero_for_none(kite, sim):
    await sim.control("quotes", exchange="NSE", symbol="INFY", last_price="1510", upper_limit=0)

    [quote] = await kite.read("quotes")

    assert (quote.lower_limit, quote.upper_limit, quote.previous_close) == (1208 * RUPEE, 0, 1500 * RUPEE)


async def test_a_quote_with_another_instruments_token_is_dropped(session, sim_url, sim):
    async def quotes():
        kite = Kite(session, sim_url)
        kite.tokens["NSE", "INFY"] = str(instrument_token("NSE", "INFY"))
        return await kite.read("quotes")

    assert len(await quotes()) == 1
    await sim.control("faults", reads="wrong_instrument")

    assert await quotes() == []


@pytest.mark.parametrize(
    "damage",
    [
        {"instrument_token": None},
        {"lower_circuit_limit": -1},
        {"lower_circuit_limit": 1601},
        {"upper_circuit_limit": "NaN"},
        {"ohlc": {"close": -1}},
    ],
)
async def test_a_quote_with_no_identity_or_impossible_limits_is_dropped(canned, damage):
    row = {"last_price": 1500, "timestamp": "1970-01-01 05:30:01", "instrument_token": 7}
    row |= {"upper_circuit_limit": 1600}
    keys = [("NSE", "INFY"), ("NSE", "M&M")]
    canned.kite.tokens.update(dict.fromkeys(keys, "7"))
    canned.body = success({"NSE:INFY": row, "NSE:M&M": row | damage})

    assert [quote.symbol for quote in await canned.kite.reader.quotes(LOGIN, keys)] == ["INFY"]


async def test_a_commoditys_quote_counts_units(canned):
    row = {"last_price": 6000, "timestamp": "1970-01-01 05:30:01", "volume": 3, "oi": 2}
    canned.body = success({"MCX:CRUDEOILFUT": row | {"depth": {"buy": [{"price": 1, "quantity": 4}]}}})

    [quote] = await canned.kite.reader.quotes(LOGIN, [("MCX", "CRUDEOILFUT")])

    assert (quote.volume, quote.open_interest, quote.bids) == (300, 200, ((RUPEE, 400, 0),))


async def test_one_bad_quote_does_not_take_the_others_with_it(canned):
    row = {"last_price": 1500, "timestamp": "1970-01-01 05:30:01"}
    canned.body = success({"NSE:INFY": row, "NSE:M&M": row | {"last_price": "NaN"}})

    [quote] = await canned.kite.reader.quotes(LOGIN, [("NSE", "INFY"), ("NSE", "M&M")])

    assert (quote.symbol, quote.exchange_time_ms) == ("INFY", 1000)


@pytest.mark.parametrize("what", [*BOOKS, "quotes", "funds", "margin"])
@pytest.mark.parametrize("fault", ["error", "html", "null_data"])
async def test_a_spoiled_read_fails_rather_than_give_an_empty_book(kite, sim, fault, what):
    await sim.control("faults", reads=fault)

    with pytest.raises(ReadFailed):
        await kite.read(what)


async def test_a_read_that_hangs_or_cannot_connect_fails(impatient_kite, unreachable_kite, sim):
    await sim.control("faults", reads="hang")

    for kite in (impatient_kite, unreachable_kite):
        with pytest.raises(ReadFailed) as failure:
            await kite.read("orders")
        assert failure.value.error.code == "NETWORK"


async def test_a_redirected_read_is_neither_followed_nor_believed(canned):
    canned.status, canned.headers, canned.body = 307, {"Location": "/elsewhere"}, success([])

    with pytest.raises(ReadFailed):
        await canned.kite.read("orders")

    assert canned.requests == 1


async def test_an_oversized_reply_fails(canned, monkeypatch):
    monkeypatch.setattr(http, "REPLY_BYTES_MAX", 10)
    canned.body = success([])

    with pytest.raises(ReadFailed):
        await canned.kite.read("orders")


@pytest.mark.parametrize(
    "damage", [{"filled_quantity": -1}, {"quantity": None}, {"price": "NaN"}, {"exchange": "NSE_EQ"}]
)
async def test_one_unreadable_row_fails_the_read_and_leaves_the_others_to_be_had(canned, sim, damage):
    row = await sim.row(await sim.place())
    canned.body = success([row, row | damage])

    with pytest.raises(PartlyRead, match="INFY") as failure:
        await canned.kite.read("orders")

    assert (len(failure.value.rows), failure.value.unread[0].broker_order_id) == (1, row["order_id"])


async def test_a_contract_of_unknown_size_is_shown_as_no_known_instrument(kite):
    await kite.place(CRUDE_OIL)
    kite.lots.clear()

    [order], [position] = await kite.read("orders"), await kite.read("positions")

    assert order.ticket.symbol == position.symbol == "?CRUDEOILFUT"
    assert len(await kite.read("trades")) == 1


@pytest.mark.parametrize(
    ("status", "filled", "state"),
    [
        ("COMPLETE", 10, "filled"),
        ("COMPLETE", 4, "changing"),
        ("REJECTED", 0, "rejected"),
        ("MODIFIED", 0, "changing"),
        ("NEVER SEEN", 0, "live"),
    ],
)
async def test_an_order_is_final_only_when_its_row_proves_it(canned, sim, status, filled, state):
    row = await sim.row(await sim.place())
    canned.body = success([row | {"status": status, "filled_quantity": filled}])

    assert [report.state for report in await canned.kite.read("orders")] == [state]
