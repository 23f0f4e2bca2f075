"""The simulated broker asks 20% for intraday shares, 15% of the strike for a naked short, a spread's width."""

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
    ROOMY,
    arrange,
    buy,
    denial,
    sell,
    sent,
)

# Slow, so that no periodic read of the funds does a test's work for it.
SETTINGS = {"reconcile_seconds": 15}
SHORT = ["INSUFFICIENT_MARGIN"]


@pytest.fixture(scope="module", autouse=True)
def _only_margin_binds(served):
    arrange(served, lambda desk: desk.limit(None, **ROOMY))


async def with_a_hedge(account, spare):
    await account.at_broker("positions", **HIGH_CALL, quantity=65)
    await account.at_broker("funds", cash=str(65 * 80 + spare))


async def test_the_broker_is_not_asked_while_the_bound_fits(desk, account):
    for quantity in (10, 20, 30):
        reply = await account.send(buy(INFY, quantity, 1490))
        assert (reply.http, (await desk.facts(reply))["margin"]["source"]) == (201, "bound")

    assert await desk.margin_calls(account) == 0


async def test_past_the_bound_the_brokers_figure_decides(desk, account):
    await account.at_broker("funds", cash=str(100 * 1490 // 5))

    assert await denial(account, buy(INFY, 101, 1490)) == SHORT
    await account.submit(buy(INFY, 100, 1490))
    assert await desk.margin_calls(account) == 2


async def test_a_hedge_lowers_the_margin_once(account):
    await with_a_hedge(account, 2 * 65 * 500)

    await account.submit(sell(LOW_CALL, 65, 201))
    assert await denial(account, sell(LOW_CALL, 65, 202)) == SHORT


async def test_racing_orders_do_not_share_one_hedge(account):
    await with_a_hedge(account, 5 * 65 * 500)

    await asyncio.gather(*(account.send(sell(LOW_CALL, 65, 201 + step)) for step in range(5)))

    assert len(await account.ledger()) == 1


async def test_a_position_that_is_already_being_closed_frees_no_second_order(account):
    await account.at_broker("positions", **INFY, quantity=100)
    await account.at_broker("funds", cash=str(100 * 1500 // 5 + 1_000))
    await account.submit(sell(INFY, 100, 1510))

    assert await denial(account, sell(INFY, 100, 1511)) == SHORT
    await account.submit(sell(INFY, 3, 1511))


async def test_a_modify_past_its_hedge_needs_the_whole_naked_margin(new_account):
    poor, rich = new_account(), new_account()
    codes = []
    for account, lacks in ((poor, 1), (rich, 0)):
        await with_a_hedge(account, 65 * 500 + 65 * 3_900 - lacks)
        order = await account.submit(sell(LOW_CALL, 65, 201))
        codes.append((await account.send(modify(order["order_id"], quantity=130))).codes)

    assert codes == [SHORT, []]


async def test_a_modify_needs_only_what_it_adds(account):
    await account.at_broker("funds", cash=str(110 * 1490 // 5))
    order_id = (await account.submit(buy(INFY, 100, 1490)))["order_id"]

    assert await denial(account, modify(order_id, quantity=111)) == SHORT
    await account.submit(modify(order_id, quantity=110))

    async def is_confirmed():
        return not (await account.get(f"/v1/orders/{order_id}"))["unconfirmed_changes"]

    await eventually(is_confirmed)
    await account.submit(modify(order_id, limit_price="1480"))


@pytest.mark.parametrize(("line", "each"), [(INFY_CNC, 14_900), (INFY, 2_980)])
async def test_racing_orders_never_spend_more_than_is_free(account, line, each):
    await account.at_broker("funds", cash=str(each * 7 // 2))

    await asyncio.gather(*(account.send(buy(line, 10, 1490)) for _ in range(9)))

    assert 1 <= len(await account.ledger()) <= 3


async def test_an_order_of_unknown_outcome_keeps_its_margin(account):
    await account.at_broker("funds", cash="20000")
    await account.at_broker("faults", next_write="lost")
    assert (await account.send(buy(INFY_CNC, 10, 1490))).body["status"] == "unknown"

    assert await denial(account, buy(INFY_CNC, 9, 1490)) == SHORT


async def test_a_cancel_frees_its_margin(account):
    await account.at_broker("funds", cash="14900")
    order = await account.submit(buy(INFY_CNC, 10, 1490))
    assert await denial(account, buy(INFY_CNC, 9, 1490)) == SHORT

    await account.submit(cancel(order["order_id"]))
    await account.submit(buy(INFY_CNC, 9, 1490))


async def test_an_order_placed_outside_uses_up_funds(account):
    await account.at_broker("funds", cash="20000")
    await account.submit(buy(INFY_CNC, 1, 1490))
    await account.at_broker("outside-orders", **INFY_CNC, side="BUY", quantity=10, price="1490")

    async def is_seen():
        return len((await account.get("/v1/orders"))["items"]) == 2

    await eventually(is_seen)
    assert await denial(account, buy(INFY_CNC, 3, 1490)) == SHORT
    await account.submit(buy(INFY_CNC, 2, 1490))


@pytest.mark.parametrize("fault", ["error", "null_data", "hang"])
async def test_a_failing_margin_call_sends_nothing_and_holds_up_no_exit(account, fault):
    await account.at_broker("positions", **M_AND_M, quantity=1)
    await account.at_broker("funds", cash="10000")
    await account.at_broker("faults", reads=fault, paths=["/margins/basket"])

    reply = await account.send(buy(INFY, 10, 1490))
    await account.submit(sell(M_AND_M, 1, 3000))

    assert (reply.http, reply.codes) == (503, ["DEPENDENCY_UNAVAILABLE"])
    assert await sent(account, "tradingsymbol") == [("M&M",)]


async def test_unreadable_funds_stop_new_risk_only(account):
    await account.at_broker("positions", **M_AND_M, quantity=1)
    await account.at_broker("faults", reads="error", paths=["/user/margins"])

    assert await denial(account, buy(INFY, 1, 1490)) == ["DEPENDENCY_UNAVAILABLE"]
    await account.submit(sell(M_AND_M, 1, 3000))
