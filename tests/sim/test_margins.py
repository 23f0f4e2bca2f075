import pytest

CASH = 10_000_000
INSTRUMENTS = {
    "FUT": {"kind": "future", "last_price": "1000"},
    "1000CE": {"kind": "call", "strike": "1000"},
    "1020CE": {"kind": "call", "strike": "1020"},
    "1500CE": {"kind": "call", "strike": "1500"},
    "1020PE": {"kind": "put", "strike": "1020"},
    "OTHER1020CE": {"kind": "call", "strike": "1020", "underlying": "OTHER"},
}


@pytest.fixture(autouse=True)
async def derivatives(sim):
    for symbol, traits in INSTRUMENTS.items():
        plain = {"exchange": "NFO", "last_price": "30", "tick": "0.05", "lot": 1, "underlying": "ACME"}
        await sim.control("instruments", symbol=symbol, **plain | traits)


def exchange_of(symbol):
    return "NFO" if symbol in INSTRUMENTS else "NSE"


async def ask(sim, side, symbol, product="NRML", quantity=10, price=0):
    order = {"exchange": exchange_of(symbol), "tradingsymbol": symbol, "transaction_type": side}
    order |= {"variety": "regular", "product": product, "order_type": "LIMIT"}
    order |= {"quantity": quantity, "price": price}
    return await sim.request("POST", "/margins/basket?consider_positions=true", json=[order])


async def margin(sim, *order, **terms):
    return (await ask(sim, *order, **terms)).json["data"]["final"]["total"]


async def hold(sim, symbol, quantity, product="NRML"):
    where = {"client": "DEMO1", "exchange": exchange_of(symbol), "symbol": symbol}
    await sim.control("positions", **where, product=product, quantity=quantity)


async def net(sim):
    return (await sim.read("/user/margins"))["equity"]["net"]


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        (("BUY", "INFY", "CNC"), 15_000),
        (("SELL", "INFY", "CNC"), 0),
        (("SELL", "INFY", "MIS"), 3_000),
        (("SELL", "FUT"), 1_500),
        (("BUY", "1000CE"), 300),
        (("SELL", "1000CE"), 1_500),
    ],
)
async def test_each_kind_of_order_has_its_stated_margin(sim, order, expected):
    assert await margin(sim, *order) == expected


async def test_only_what_goes_beyond_closing_needs_margin(sim):
    await hold(sim, "FUT", 10)

    assert [await margin(sim, "SELL", "FUT", quantity=each) for each in (10, 11)] == [0, 150]


@pytest.mark.parametrize(
    ("held", "expected"),
    [
        ({"1020CE": 10}, 200),
        ({"1020CE": 4}, 4 * 20 + 6 * 150),
        ({"1020CE": 10, "1000CE": -10}, 1_500),
        ({"1500CE": 10}, 1_500),
        ({"1020PE": 10}, 1_500),
        ({"OTHER1020CE": 10}, 1_500),
    ],
)
async def test_a_short_option_is_covered_only_by_unused_longs_of_its_type_and_underlying(sim, held, expected):
    for symbol, quantity in held.items():
        await hold(sim, symbol, quantity)

    assert await margin(sim, "SELL", "1000CE") == expected


async def test_net_funds_follow_an_order_through_its_life(sim):
    order_id = await sim.place(price="1000")
    assert await net(sim) == CASH - 2_000
    await sim.modify(order_id, quantity="20")
    assert await net(sim) == CASH - 4_000
    await sim.control("fills", order_id=order_id, quantity=5)
    assert await net(sim) == CASH - 4_000
    await sim.cancel(order_id)
    assert await net(sim) == CASH - 1_000
    await sim.place(transaction_type="SELL", quantity="5", price="1600")
    assert await net(sim) == CASH - 1_000
    await sim.control("next-day")
    assert await net(sim) == CASH


async def test_cash_is_set_for_one_account(sim):
    await sim.control("funds", client="DEMO1", cash=0)

    assert (await net(sim), await net(sim.as_client("DEMO2"))) == (0, CASH)


@pytest.mark.parametrize("change", [{"symbol": "NOSUCH"}, {"quantity": 0}, {"price": -1}, {"price": "NaN"}])
async def test_a_bad_basket_is_refused(sim, change):
    reply = await ask(sim, **{"side": "BUY", "symbol": "FUT"} | change)

    assert reply.error == (400, "InputException")


async def test_reads_are_counted_for_each_client_even_when_spoiled(sim):
    await margin(sim, "BUY", "FUT")
    await sim.control("faults", reads="error", paths=["/margins/basket"])
    assert (await ask(sim, "BUY", "FUT")).status == 500
    await net(sim.as_client("DEMO2"))

    assert await sim.truth("reads") == {"DEMO1": {"/margins/basket": 2}, "DEMO2": {"/user/margins": 1}}
    assert await sim.truth("reads", client="DEMO1") == {"/margins/basket": 2}
