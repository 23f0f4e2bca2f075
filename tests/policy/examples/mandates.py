"""Mandates, approvals and recent twins."""

from tests.policy.examples.example import Example
from tests.policy.facts import APPROVED, LARGE, MANDATED, MODIFY, PLACE

_MODIFIED = {"op": "MODIFY_ORDER", "target": MODIFY["target"]}
_TCS = {"order.symbol": "TCS", "instrument.underlying": "TCS"}
_CONFIRM = "This key's orders each need a person's approval."

EXAMPLES = (
    Example(
        "mandate_readable",
        PLACE,
        {"mandate": {"readable": False}},
        "This key's stored mandate cannot be read.",
    ),
    Example(
        "mandate_instrument", MANDATED, _TCS, "This key's mandate does not cover TCS.", "TCS", "INFY, NIFTY"
    ),
    Example(
        "mandate_instrument/exit",
        MANDATED,
        _TCS | {"order.exit": True},
        "This key's mandate does not cover TCS.",
        "TCS",
        "INFY, NIFTY",
    ),
    Example(
        "mandate_instrument/exchange",
        MANDATED,
        {"order.exchange": "BSE"},
        "This key's mandate does not cover the exchange BSE.",
        "BSE",
        "NSE",
    ),
    Example(
        "mandate_product",
        MANDATED,
        {"order.product": "CNC"},
        "This key's mandate does not cover the product CNC.",
        "CNC",
        "MIS",
    ),
    Example(
        "mandate_side",
        MANDATED,
        {"order.side": "SELL"},
        "This key's mandate lets it SELL only to close a position.",
        "SELL",
        "BUY",
    ),
    Example(
        "mandate_hours",
        MANDATED,
        {"mandate.minute": 900, "mandate.time": "15:00"},
        "It is 15:00 IST, which is outside this key's hours.",
        "15:00",
        "09:30-15:00",
    ),
    Example(
        "mandate_size",
        MANDATED,
        {"order.value": 20_000_0001},
        "The order is worth Rs 20,000.0001, above this key's cap of Rs 20,000.00 for one order.",
        "20000.0001",
        "20000.00",
    ),
    Example(
        "mandate_size/quantity",
        MANDATED,
        {"order.quantity": 21},
        "The quantity 21 is above this key's cap of 20 for one order.",
        21,
        20,
    ),
    Example(
        "mandate_budget",
        MANDATED,
        {"mandate.used_after": 100_001_0000},
        "The order would take this key's use of its daily budget to Rs 1,00,001.00, "
        "above the Rs 1,00,000.00 that it has.",
        "100001.00",
        "100000.00",
    ),
    Example(
        "mandate_budget/other_key",
        MANDATED,
        _MODIFIED | {"mandate.own_order": False, "order.quantity": 11},
        "A key with a daily budget cannot raise an order that it did not place.",
    ),
    Example(
        "human_approval",
        LARGE,
        {},
        "The order is worth Rs 15,000.00, and one above Rs 10,000.00 needs a person's approval.",
        "15000.00",
        "10000.00",
    ),
    Example(
        "human_approval/modify",
        LARGE,
        _MODIFIED | {"order.value": 15_001_0000},
        "The order is worth Rs 15,001.00, and one above Rs 10,000.00 needs a person's approval.",
        "15001.00",
        "10000.00",
    ),
    Example("human_approval/confirm", MANDATED, {"mandate.confirm": True}, _CONFIRM),
    Example(
        "human_approval/repriced",
        MANDATED,
        _MODIFIED | {"mandate.confirm": True, "mandate.hastens": True},
        _CONFIRM,
    ),
    Example(
        "human_approval/changed",
        APPROVED,
        {"order.price": 1501_0000},
        "The order would now go out as 10 at Rs 1,501.00, but was approved as 10 at Rs 1,500.00.",
        "1501.00",
        "1500.00",
    ),
    Example(
        "no_duplicate/recent",
        PLACE,
        {"book.recent_twin": "a1"},
        "An identical order, a1, was made within the last 5 seconds.",
        "a1",
    ),
)
