import json

import pytest

from brokers.money import RUPEE
from tests.brokers.kite import CRUDE_OIL, summary
from tests.sim.client import pick

UNKNOWN = ("unknown", "UNKNOWN_OUTCOME")
OPS = ("PLACE_ORDER", "MODIFY_ORDER", "CANCEL_ORDER")


async def test_a_place_carries_its_tag_its_algo_id_and_a_symbol_encoded_once(kite, sim):
    outcome, wire = await kite.send(symbol="M&M")

    [entry] = await sim.truth("ledger")
    assert (outcome.result, outcome.broker_order_id) == ("accepted", entry["order_id"])
    assert entry["fields"] == {
        "exchange": "NSE",
        "tradingsymbol": "M&M",
        "transaction_type": "BUY",
        "product": "MIS",
        "order_type": "LIMIT",
        "validity": "DAY",
        "quantity": "10",
        "price": "1495.00",
        "tag": "TAG1",
        "algo_id": "99999",
    }
    assert (wire.method, wire.path, wire.status) == ("POST", "/orders/regular", 200)
    assert "&tradingsymbol=M%26M&" in wire.request
    assert entry["order_id"] in wire.reply


async def test_a_modify_sends_the_whole_new_terms_and_a_cancel_sends_none(kite, sim):
    order_id = await kite.place(order_type="SL", trigger_price=1510 * RUPEE, price=1512 * RUPEE)
    changes = {"order_type": "SL", "quantity": 5, "trigger_price": 1511 * RUPEE, "price": 1513 * RUPEE}

    modified, _ = await kite.send("MODIFY_ORDER", order_id, **changes)
    cancelled, _ = await kite.send("CANCEL_ORDER", order_id)

    terms = {"quantity": "5", "price": "1513.00", "trigger_price": "1511.00"}
    assert modified.result == cancelled.result == "accepted"
    assert [pick(entry, "op", "order_id", "fields") for entry in await sim.truth("ledger", since=1)] == [
        ("modify", order_id, terms | {"order_type": "SL", "validity": "DAY"}),
        ("cancel", order_id, {}),
    ]
    assert [pick(row, "state", "quantity") for row in await sim.truth("orders")] == [("cancelled", 5)]


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("drop_reply", UNKNOWN),
        ("lost", UNKNOWN),
        ("empty_body", UNKNOWN),
        ("timeout_400", UNKNOWN),
        ("html", UNKNOWN),
        ("null_data", UNKNOWN),
        ("truncated", UNKNOWN),
        ("redirect", UNKNOWN),
        ("reject", ("rejected", "INSUFFICIENT_FUNDS")),
        ("rate_limit", ("rejected", "RATE_LIMITED")),
    ],
)
async def test_a_spoiled_write_is_sent_once_and_is_unknown_unless_plainly_refused(
    kite, sim, op, fault, expected
):
    """The first order leaves a connection to reuse, which is when an HTTP client would retry."""
    order_id = await kite.place()
    await sim.control("faults", next_write=fault)

    outcome, _ = await kite.send(op, order_id, quantity=5)

    assert summary(outcome) == expected
    assert len(await sim.truth("ledger", since=1)) == 1


async def test_a_reply_that_comes_too_late_is_unknown(impatient_kite, sim):
    await sim.control("faults", next_write="hang")

    outcome, wire = await impatient_kite.send()

    assert (summary(outcome), wire.status) == (UNKNOWN, None)
    assert len(await sim.truth("ledger")) == 1


@pytest.mark.parametrize(
    ("fault", "op", "states"),
    [
        ("late_reject", "PLACE_ORDER", ["live", "live"]),
        ("slow_cancel", "CANCEL_ORDER", ["changing"]),
        ("ignored", "CANCEL_ORDER", ["live"]),
    ],
)
async def test_an_acknowledgement_is_accepted_whatever_the_book_says(kite, sim, fault, op, states):
    order_id = await kite.place()
    await sim.control("faults", next_write=fault, seconds=600)

    outcome, _ = await kite.send(op, order_id)

    assert outcome.result == "accepted"
    assert [report.state for report in await kite.read("orders")] == states


async def test_a_refused_connection_is_not_sent(unreachable_kite):
    outcome, _ = await unreachable_kite.send()

    assert summary(outcome) == ("not_sent", "NETWORK")


async def test_an_invalid_order_is_rejected_in_the_brokers_words(kite):
    outcome, _ = await kite.send(price=1495 * RUPEE + 1)

    assert summary(outcome) == ("rejected", "INVALID_ORDER")
    assert "tick size" in outcome.error.message


@pytest.mark.parametrize(
    ("status", "envelope", "error_type", "expected"),
    [
        (400, "error", "HoldingException", ("rejected", "INSUFFICIENT_HOLDINGS")),
        (403, "error", "PermissionException", ("rejected", "NOT_PERMITTED")),
        (400, "error", "NetworkException", UNKNOWN),
        (400, "error", "NeverSeenException", UNKNOWN),
        (500, "error", "OrderException", UNKNOWN),
        (200, "error", "OrderException", UNKNOWN),
        (400, "success", "OrderException", UNKNOWN),
    ],
)
async def test_only_a_known_refusal_with_a_4xx_is_a_rejection(canned, status, envelope, error_type, expected):
    canned.status = status
    canned.body = json.dumps({"status": envelope, "error_type": error_type, "message": "No."})

    outcome, _ = await canned.kite.send()

    assert summary(outcome) == expected


async def test_commodities_are_contracts_at_the_broker_and_units_everywhere_else(kite, sim):
    await kite.place(CRUDE_OIL)

    [entry] = await sim.truth("ledger")
    [order], [trade], [position] = [await kite.read(what) for what in ("orders", "trades", "positions")]
    assert entry["fields"]["quantity"] == "3"
    assert order.ticket.quantity == order.filled == trade.quantity == position.quantity == 300
    assert order.filled_value == 300 * 6000 * RUPEE


async def test_equity_futures_are_sent_in_units(kite, sim):
    await kite.place(exchange="NFO", symbol="NIFTYFUT", product="NRML", quantity=130)

    assert [entry["fields"]["quantity"] for entry in await sim.truth("ledger")] == ["130"]


async def test_a_currency_price_keeps_all_four_places(kite, sim):
    kite.lots["CDS", "USDINRFUT"] = 1000

    await kite.place(exchange="CDS", symbol="USDINRFUT", product="NRML", quantity=2000, price=870_025)

    [entry] = await sim.truth("ledger")
    assert pick(entry["fields"], "quantity", "price") == ("2", "87.0025")


@pytest.mark.parametrize(("lot", "quantity"), [(None, 300), (0, 300), (100, 250)])
async def test_a_quantity_that_is_not_whole_contracts_is_not_sent(kite, sim, lot, quantity):
    kite.lots["MCX", "CRUDEOILFUT"] = lot

    outcome, wire = await kite.send(ticket=CRUDE_OIL, quantity=quantity)

    assert (summary(outcome), wire) == (("not_sent", "INVALID_ORDER"), None)
    assert await sim.truth("ledger") == []


async def test_a_cancel_needs_no_contract_size(kite):
    order_id = await kite.place(CRUDE_OIL, price=5000 * RUPEE)
    kite.lots.clear()

    outcome, _ = await kite.send("CANCEL_ORDER", order_id, CRUDE_OIL)

    assert outcome.result == "accepted"
