"""A denied input for each control and each of its wordings, with what the sender is told."""

from dataclasses import dataclass

from tests.policy.facts import (
    CANCEL,
    CLOSES_MS,
    EXIT,
    FUTURE,
    MINUTE_MS,
    MODIFY,
    OPENS_MS,
    PLACE,
    STOP,
    changed,
)


@dataclass(frozen=True)
class Example:
    # A control's name, then a slash and a label if it has several. A label may name one of its `cases`.
    name: str
    base: dict
    changes: dict
    message: str
    observed: str | int | None = None
    limit: str | int | None = None

    @property
    def control(self):
        return self.name.partition("/")[0]

    @property
    def label(self):
        return self.name.partition("/")[2]

    @property
    def facts(self):
        return changed(self.base, self.changes)


EXAMPLES = (
    Example(
        "kill_switch",
        PLACE,
        {"kills.freeze": 1, "kills.ids": ["k1"]},
        "A kill switch has frozen this order flow (switch k1).",
        "freeze",
    ),
    Example(
        "kill_switch/frozen_exit",
        EXIT,
        {"kills.freeze": 1, "kills.ids": ["k1"]},
        "A kill switch has frozen this order flow (switch k1).",
        "freeze",
    ),
    Example(
        "kill_switch/exits_only",
        PLACE,
        {"kills.exits_only": 1, "kills.ids": ["k2"]},
        "A kill switch allows only exits (switch k2), and this order is not one.",
        "exits_only",
    ),
    Example(
        "client_active",
        PLACE,
        {"client.status": "suspended"},
        "The client's account is suspended.",
        "suspended",
        "active",
    ),
    Example(
        "client_active/blocked_exit",
        EXIT,
        {"client.status": "blocked"},
        "The client's account is blocked.",
        "blocked",
        "active",
    ),
    Example(
        "broker_session",
        PLACE,
        {"client.broker_session": False},
        "The client has no live login at the broker.",
    ),
    Example("order_known", CANCEL, {"target": None}, "This client has no order with that order_id."),
    Example(
        "order_open",
        CANCEL,
        {"target.state": "filled"},
        "The order's state is filled, so it can no longer be changed.",
        "filled",
        "working",
    ),
    Example(
        "order_open/unconfirmed",
        CANCEL,
        {"target.state": "unknown", "target.at_broker": False},
        "The broker has not yet confirmed the order (its state is unknown).",
        "unknown",
    ),
    Example(
        "order_open/filled",
        MODIFY,
        {"target.filled": 10},
        "The new total of 10 is not above the 10 already filled.",
        10,
        10,
    ),
    Example(
        "order_settled",
        MODIFY,
        {"target.changes_in_flight": 1},
        "An earlier change to this order is still on its way to the broker (1 in flight).",
        1,
        0,
    ),
    Example(
        "order_settled/unconfirmed",
        MODIFY,
        {"target.changes_unconfirmed": 25},
        "The broker's book has yet to confirm 25 changes to this order; the most is 25.",
        25,
        25,
    ),
    Example(
        "instrument_known",
        PLACE,
        {"order.symbol": "INFOSYS", "instrument": None},
        "INFOSYS is not a known instrument on NSE.",
        "INFOSYS",
    ),
    Example(
        "instrument_permitted",
        PLACE,
        {"instrument.permitted": False},
        "New positions in INFY are not permitted.",
        "INFY",
    ),
    Example(
        "segment_activated",
        FUTURE,
        {"client.segments": ["equity"]},
        "The client is not activated for the derivatives segment (activated: equity).",
        "derivatives",
        "equity",
    ),
    Example(
        "product_allowed",
        PLACE,
        {"order.product": "NRML"},
        "Product NRML does not suit INFY, which takes one of: MIS, CNC.",
        "NRML",
        "MIS, CNC",
    ),
    Example(
        "market_open",
        PLACE,
        {"market.now_ms": CLOSES_MS + MINUTE_MS},
        "The market closed at 15:30:00 IST on 04 Jan 2027; it is now 15:31:00 IST on 04 Jan 2027.",
        "2027-01-04T15:31:00+05:30",
        "2027-01-04T15:30:00+05:30",
    ),
    Example(
        "market_open/early",
        PLACE,
        {"market.now_ms": OPENS_MS - MINUTE_MS},
        "The market opens at 09:15:00 IST on 04 Jan 2027; it is now 09:14:00 IST on 04 Jan 2027.",
        "2027-01-04T09:14:00+05:30",
        "2027-01-04T09:15:00+05:30",
    ),
    Example(
        "market_open/holiday",
        PLACE,
        {"market.opens_ms": 0, "market.closes_ms": 0},
        "The market has no trading session today.",
    ),
    Example(
        "market_open/no_calendar",
        PLACE,
        {"market": None},
        "The market calendar does not cover today for this instrument.",
    ),
    Example(
        "fresh_price",
        PLACE,
        {"quote.age_ms": 5001},
        "The last price was received 5001 ms ago; the limit is 5000 ms.",
        5001,
        5000,
    ),
    Example(
        "fresh_price/exchange",
        PLACE,
        {"quote.exchange_age_ms": 60_001},
        "The exchange stamped the last price 60001 ms ago; the limit is 60000 ms.",
        60_001,
        60_000,
    ),
    Example("fresh_price/no_price", PLACE, {"quote": None}, "There is no last price for this instrument."),
    Example(
        "price_collar",
        PLACE,
        {"order.price": 1575_1000},
        "The price Rs 1,575.10 is more than 5% from the reference price Rs 1,500.00. "
        "The collar ends at Rs 1,575.00.",
        "1575.10",
        "1575.00",
    ),
    Example(
        "price_collar/low_exit",
        EXIT,
        {"order.price": 150_0000},
        "The price Rs 150.00 is more than 5% from the reference price Rs 1,500.00. "
        "The collar ends at Rs 1,425.00.",
        "150.00",
        "1425.00",
    ),
    Example(
        "price_collar/stop",
        STOP,
        {"order.trigger_price": 1600_0000, "order.price": 1700_0000},
        "The price Rs 1,700.00 is more than 5% from the reference price Rs 1,600.00. "
        "The collar ends at Rs 1,680.00.",
        "1700.00",
        "1680.00",
    ),
    Example(
        "tick_size",
        PLACE,
        {"order.price": 1500_0500},
        "The price Rs 1,500.05 is not a positive multiple of the tick, Rs 0.10.",
        "1500.05",
        "0.10",
    ),
    Example(
        "tick_size/trigger",
        STOP,
        {"order.trigger_price": 1499_0500},
        "The trigger price Rs 1,499.05 is not a positive multiple of the tick, Rs 0.10.",
        "1499.05",
        "0.10",
    ),
    Example(
        "lot_size",
        FUTURE,
        {"instrument.lot": 400},
        "The quantity 10 is not a positive multiple of the lot, 400.",
        10,
        400,
    ),
    Example(
        "stop_price",
        STOP,
        {"order.trigger_price": 1501_0000},
        "The price Rs 1,500.00 is on the wrong side of the trigger Rs 1,501.00 for a BUY stop.",
        "1500.00",
        "1501.00",
    ),
    Example(
        "stop_price/trigger",
        PLACE,
        {"order.trigger_price": 1499_0000},
        "A trigger of Rs 1,499.00 does not suit order type LIMIT.",
        "1499.00",
    ),
    Example(
        "stop_price/order_type",
        PLACE,
        {"order.order_type": "MARKET"},
        "Order type MARKET is not one of: LIMIT, SL.",
        "MARKET",
        "LIMIT, SL",
    ),
    Example(
        "order_cap",
        PLACE,
        {"order.quantity": 400, "order.value": 600_000_0000},
        "The order for 400 INFY is worth Rs 6,00,000.00, above the cap of Rs 5,00,000.00 for one order.",
        "600000.00",
        "500000.00",
    ),
    Example(
        "order_cap/modify",
        MODIFY,
        {"order.quantity": 400, "order.value": 600_000_0000},
        "The order for 400 INFY is worth Rs 6,00,000.00, above the cap of Rs 5,00,000.00 for one order.",
        "600000.00",
        "500000.00",
    ),
    Example(
        "exposure",
        PLACE,
        {"book.exposure": 990_000_0000, "book.exposure_after": 1_005_000_0000},
        "The order would take exposure to Rs 10,05,000.00, above the limit of Rs 10,00,000.00.",
        "1005000.00",
        "1000000.00",
    ),
    Example(
        "exposure/modify",
        MODIFY,
        {"book.exposure": 990_000_0000, "book.exposure_after": 1_005_000_0000},
        "The order would take exposure to Rs 10,05,000.00, above the limit of Rs 10,00,000.00.",
        "1005000.00",
        "1000000.00",
    ),
    Example(
        "book_fresh",
        PLACE,
        {"book.age_ms": 10_001},
        "The client's book was last read from the broker 10001 ms ago; the limit is 10000 ms.",
        10_001,
        10_000,
    ),
    Example(
        "book_fresh/never_read",
        PLACE,
        {"book.age_ms": None},
        "The client's book has not yet been read from the broker.",
    ),
    Example(
        "book_agrees",
        PLACE,
        {"book.mismatches": 2},
        "Pehra and the broker disagree on 2 of the client's positions.",
        2,
        0,
    ),
    Example(
        "no_duplicate",
        PLACE,
        {"book.doubtful_twins": 1},
        "An identical earlier order may be live at the broker (1 in doubt).",
        1,
        0,
    ),
    Example(
        "ban_list",
        FUTURE,
        {"ban.listed": True},
        "The underlying of INFY27JANFUT is in the F&O ban period.",
        "INFY27JANFUT",
    ),
    Example(
        "ban_list/exit_of_one_leg",
        FUTURE,
        {"ban.listed": True, "order.exit": True},
        "The underlying of INFY27JANFUT is in the F&O ban period.",
        "INFY27JANFUT",
    ),
    Example(
        "ban_list/no_list",
        FUTURE,
        {"ban.list_current": False},
        "Today's F&O ban list is not loaded, so no stock derivative can be shown to be clear of it.",
    ),
    Example(
        "algo_id",
        PLACE,
        {"algo.id": "A2"},
        "Algo ID A2 is not registered to this caller on this exchange.",
        "A2",
    ),
    Example(
        "algo_id/cancel",
        CANCEL,
        {"algo.id": "A2"},
        "Algo ID A2 is not registered to this caller on this exchange.",
        "A2",
    ),
    Example(
        "algo_id/changed",
        MODIFY,
        {"algo.id": "A1"},
        "The order was placed under algo ID 99999, and a modify cannot change that to A1.",
        "A1",
        "99999",
    ),
    Example(
        "algo_id/absent",
        PLACE,
        {"algo.id": None, "algo.generic_id": None},
        "The request has no algo ID, and no generic ID is known for its exchange.",
    ),
    Example(
        "order_rate",
        PLACE,
        {"rate.count": 10},
        "The client has already used 10 of its 10 requests a second on this exchange.",
        10,
        10,
    ),
    Example(
        "order_rate/limit_set_too_high",
        PLACE,
        {"rate.count": 10, "limits.orders_per_second": 50},
        "The client has already used 10 of its 10 requests a second on this exchange.",
        10,
        10,
    ),
)
