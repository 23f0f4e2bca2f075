"""Staff close a client's positions, and never open one."""

import asyncio

from gateway.drill.calls import place
from tests.recovery.trader import INFY, buy, sell, stop_loss

# Slow, so that only a square-off's own read can find what a push did not bring.
SETTINGS = {"reconcile_seconds": 15}
SHORT_CALL = {"exchange": "NFO", "symbol": "NIFTY27JAN26000CE", "product": "NRML"}
LONG_CALL = SHORT_CALL | {"symbol": "NIFTY27JAN26500CE"}


async def square_off(rig, trader, **more):
    return await rig.risk("POST", "/v1/square-offs", {"client_id": trader.id, "reason": "A test.", **more})


async def closing_orders(trader, since=0):
    names = "transaction_type", "quantity", "tradingsymbol", "order_type"
    sent = [entry["fields"] for entry in (await trader.ledger())[since:] if entry["op"] == "place"]
    return [(*(fields[name] for name in names), float(fields["price"])) for fields in sent]


async def hold_a_spread(trader):
    await trader.at_broker("positions", **LONG_CALL, quantity=65)
    await trader.at_broker("positions", **SHORT_CALL, quantity=-65)


async def test_under_a_freeze_it_cancels_first_then_closes_with_a_protected_limit(rig, trader):
    await trader.outside("BUY", 1, "1490.00")
    await trader.fill(buy(10))
    await trader.submit(stop_loss(10))
    await rig.kill("client", trader.id)

    report = await square_off(rig, trader)

    assert [entry["op"] for entry in (await trader.ledger())[2:]] == ["cancel", "cancel", "place"]
    assert await closing_orders(trader, 2) == [("SELL", "10", "INFY", "LIMIT", 1485)]
    assert (report["flat"], await trader.open_at_broker()) == (True, set())
    assert await trader.denial(place()) == ["KILL_SWITCH"]
    again = await square_off(rig, trader)
    assert (again["flat"], len(await trader.ledger())) == (True, 5)


async def test_it_passes_over_limits_stays_inside_the_collar_and_leaves_holdings(rig, trader):
    await trader.at_broker("positions", **INFY, quantity=-900)
    await trader.at_broker("holdings", exchange="NSE", symbol="M&M", quantity=25)

    assert (await square_off(rig, trader, protection_bps=2_000))["flat"]

    assert await closing_orders(trader) == [("BUY", "900", "INFY", "LIMIT", 1575)]


async def test_a_short_leg_is_closed_before_its_hedge(rig, trader):
    await hold_a_spread(trader)
    await rig.kill("client", trader.id)

    assert (await square_off(rig, trader))["flat"]

    assert [order[:3] for order in await closing_orders(trader)] == [
        ("BUY", "65", SHORT_CALL["symbol"]),
        ("SELL", "65", LONG_CALL["symbol"]),
    ]


async def test_a_hedge_is_kept_while_its_short_is_open_and_a_second_run_finishes(rig, trader):
    await hold_a_spread(trader)
    await trader.at_broker("faults", next_write="reject")

    first = await square_off(rig, trader)

    assert (first["flat"], len(first["remaining"]), len(await trader.ledger())) == (False, 2, 1)
    assert LONG_CALL["symbol"] in first["problems"][0]
    assert (await square_off(rig, trader))["flat"]


async def test_several_runs_at_once_close_a_position_once(rig, trader):
    await trader.fill(buy(10))
    await trader.submit(place())
    # Waiting for the same cancel lines the runs up.
    await trader.at_broker("faults", next_write="slow_cancel", seconds=1)

    reports = await asyncio.gather(*(square_off(rig, trader) for _ in range(5)))

    assert [order[:2] for order in await closing_orders(trader, 2)] == [("SELL", "10")]
    assert all(report["flat"] for report in reports)


async def test_a_position_just_closed_at_the_broker_is_not_closed_again(rig, trader):
    await trader.at_broker("positions", **INFY, quantity=10)
    await trader.at_broker("faults", pushes=False)
    await trader.fill(sell(1))
    await trader.outside("SELL", 9, "1500.00")

    assert (await square_off(rig, trader))["flat"]

    assert await closing_orders(trader, 1) == []


async def test_an_account_that_cannot_be_read_is_closed_as_last_seen_and_not_called_flat(rig, trader):
    await trader.fill(buy(10))
    await trader.at_broker("faults", reads="error", paths=["/portfolio/positions"])

    report = await square_off(rig, trader)

    assert [order[:2] for order in await closing_orders(trader, 1)] == [("SELL", "10")]
    assert not report["flat"]


async def test_an_unknown_exit_is_not_doubled(rig, trader):
    await trader.fill(buy(10))
    await trader.lose_reply(sell(6), "lost")

    assert not (await square_off(rig, trader))["flat"]

    assert [order[:2] for order in await closing_orders(trader, 2)] == [("SELL", "4")]


async def test_only_risk_squares_off(rig, trader):
    await trader.fill(buy(10))

    for who in (trader.agent, "compliance"):
        asked = {"client_id": trader.id, "reason": "A test."}
        assert (await rig.calls.call(who, "POST", "/v1/square-offs", asked)).http == 403

    assert len(await trader.ledger()) == 1
