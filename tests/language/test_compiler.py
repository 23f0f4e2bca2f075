import json
import random
import re

import pytest

from brokers.money import to_money
from gateway.refusals import Refused
from gateway.strategies.language.compiler import check_expiry
from gateway.strategies.language.plan import Twap, decode_plan, encode_plan, sir_hash
from gateway.strategies.language.prices import NoPrice, price_of
from gateway.strategies.language.reading import reading_of
from tests.docs.pages import PAGES
from tests.language.writing import (
    ABOVE,
    BUY,
    PRICE,
    compare,
    compiled,
    constant,
    indicator,
    join,
    negation,
    strategy,
)

GOLDEN_CROSS = """{"strategy_id": "s1", "exchange": "NSE", "symbol": "INFY", "timeframe": "5m",
 "trigger_condition": {"type": "indicator_comparison",
   "left": {"type": "indicator", "name": "SMA", "period": 50}, "operator": "CROSS_ABOVE",
   "right": {"type": "indicator", "name": "SMA", "period": 200}},
 "execution_logic": {"action": "BUY", "quantity": 5, "product": "MIS",
   "order_type": "LIMIT", "limit_price": "LAST_TRADED_PRICE * 1.001"}}"""
OVERSOLD = compare(indicator("RSI", 14), "LT", constant("30"))
BREAKS = compare(PRICE, "CROSS_ABOVE", indicator("OPENING_RANGE_HIGH", minutes=15))
TWAP = {"type": "TWAP", "duration_seconds": 3600}
TICK = to_money("0.10")


def leg(symbol, action, **more):
    return BUY | {"symbol": symbol, "action": action, "quantity": 65, "product": "NRML"} | more


def spread(*legs):
    return {"exchange": "NFO", "spread": {"legs": list(legs)}}


def priced(text):
    return strategy(order={"limit_price": text})


def worked(algorithm, **more):
    return strategy(None, {"quantity": 10_000, "algorithm": algorithm, **more})


def nested(depth):
    return ABOVE if depth == 1 else join("all", nested(depth - 1))


LONG, SHORT = leg("NIFTY24000CE", "BUY"), leg("NIFTY24500CE", "SELL")
GUARDED = strategy(
    join("all", OVERSOLD, join("any", ABOVE, negation(BREAKS))),
    {"stop_loss": "ENTRY_PRICE * 0.99", "target": 1600, "validity": "IOC"},
    max_fires=3,
    expires_at="2027-01-04T09:30:00Z",
    algo_id="A1",
)
READINGS = [
    (
        GOLDEN_CROSS,
        (
            "When, at the close of a 5-minute bar of NSE:INFY, the 50-bar SMA of the close crosses above the "
            "200-bar SMA of the close, buy 5 NSE:INFY (MIS) with a limit of the last traded price x 1.001. A computed "
            "price rounds to the tick: down to buy, up to sell. It fires once, and expires at the end of "
            "the trading day."
        ),
    ),
    (
        strategy(timeframe=None),
        (
            "When, at a tick of NSE:INFY, the last traded price is above 1510, buy 5 NSE:INFY (MIS) with a limit of "
            "Rs 1500.00. It fires once, and expires at the end of the trading day."
        ),
    ),
    (
        GUARDED,
        (
            "When, at the close of a 5-minute bar of NSE:INFY, the 14-bar RSI is below 30 and (the close does not "
            "cross "
            "above the opening 15-minute high or the close is above 1510), buy 5 NSE:INFY (MIS, immediate or cancel) "
            "with a limit of Rs 1500.00. Sell what fills on a stop at the entry price x 0.99 or a target at "
            "Rs 1600.00, "
            "whichever comes first. A computed price rounds to the tick: down to buy, up to sell. It fires up to 3 "
            "times, if the condition is false in between, and expires at 2027-01-04 15:00:00 IST. "
            "Its orders carry algo ID A1."
        ),
    ),
    (
        worked(TWAP, order_type="MARKET", limit_price=None, market_protection=0.5),
        (
            "At once, buy 10,000 NSE:INFY (MIS) at the market within 0.5%. Work it evenly over 1 hour, in 60 slices "
            "(TWAP). It expires at the end of the trading day."
        ),
    ),
    (
        spread(SHORT, LONG),
        (
            "At once, trade this spread: buy 65 NFO:NIFTY24000CE (NRML) with a limit of Rs 1500.00; sell 65 "
            "NFO:NIFTY24500CE (NRML) with a limit of Rs 1500.00. Hedges go first, and a short leg goes only as far as "
            "its hedge has filled. It expires at the end of the trading day."
        ),
    ),
]


@pytest.mark.parametrize(("body", "reading"), READINGS, ids=range(len(READINGS)))
def test_a_stored_plan_reads_as_it_will_run(body, reading):
    plan = compiled(body)

    assert decode_plan(encode_plan(plan)) == plan
    assert reading_of(plan) == reading


def test_a_hash_outlives_upgrades():
    assert (
        sir_hash(compiled(GOLDEN_CROSS)) == "6f0c519e0ba93acf3927960a57ee0dac184cd464bd3f6fdd2c5400ef47bdba64"
    )


MEANINGS = [
    [
        strategy(),
        json.dumps(strategy(), sort_keys=True, indent=3),
        strategy(strategy_id="other", provenance={"user_message": "why"}, max_fires=1),
        strategy(order={"validity": "DAY", "limit_price": 1500.0}),
        strategy(compare(constant(1510), "<", PRICE | {"source": "close"})),
        strategy(compare(PRICE, "GT", constant("01510.00"))),
        json.dumps(strategy()).replace('"1510"', "1.51e3"),
        strategy(negation({"not": ABOVE})),
        strategy(negation(compare(PRICE, "LTE", constant("1510")))),
        strategy(join("any", ABOVE, ABOVE)),
        priced("3000 / 2"),
    ],
    [
        strategy(join("all", ABOVE, OVERSOLD, BREAKS)),
        strategy({"all": [BREAKS, join("and", OVERSOLD, ABOVE)]}),
        strategy(negation(join("or", *map(negation, (OVERSOLD, BREAKS, ABOVE))))),
    ],
    [strategy(BREAKS), strategy(compare(BREAKS["right"], "CROSS_BELOW", PRICE))],
    [priced("LAST_TRADED_PRICE * 1.001"), priced("1.0010*LTP"), priced("LTP + (LTP / 1000)")],
    [priced("(BEST_BID + BEST_ASK) / 2"), priced("BEST_ASK * 0.5 + BEST_BID * 0.5")],
    [worked(TWAP), worked(TWAP | {"slices": 60}), worked(TWAP | {"max_slice_quantity": 167})],
    [spread(LONG, SHORT), spread(SHORT | {"exchange": "NFO"}, LONG) | {"symbol": "NIFTY"}],
    [strategy(expires_at="2027-01-04T15:00:00+05:30"), strategy(expires_at="2027-01-04T09:30Z")],
    *(
        [alone]
        for alone in (
            strategy(join("any", ABOVE, OVERSOLD, BREAKS)),
            strategy(negation(BREAKS)),
            strategy(BREAKS | {"operator": "CROSS_BELOW"}),
            strategy(negation(ABOVE)),
            strategy(ABOVE | {"operator": "GTE"}),
            strategy(ABOVE | {"operator": "LT"}),
            strategy(ABOVE | {"right": constant("1510.0001")}),
            strategy(ABOVE | {"left": PRICE | {"source": "high"}}),
            *(strategy(**{name: value}) for name, value in [("timeframe", None), ("timeframe", "1m")]),
            *(
                strategy(**{name: value})
                for name, value in [("symbol", "M&M"), ("max_fires", 2), ("algo_id", "A")]
            ),
            *(strategy(order={name: value}) for name, value in [("action", "SELL"), ("quantity", 6)]),
            *(strategy(order={name: value}) for name, value in [("stop_loss", 1400), ("target", 1600)]),
            *(strategy(order={name: value}) for name, value in [("product", "CNC"), ("validity", "IOC")]),
            priced("LTP - 1"),
            priced("LTP + 1"),
            worked(TWAP | {"type": "VWAP"}),
            worked({"type": "SLICE"}),
            worked({"type": "ICEBERG", "display_quantity": 100}),
            worked({"type": "POV", "participation_percent": 10}),
        )
    ),
]


def test_the_hash_and_the_reading_follow_the_meaning_and_not_the_spelling():
    for describe in (sir_hash, reading_of):
        found = [{describe(compiled(body)) for body in spellings} for spellings in MEANINGS]

        assert [each for each in found if len(each) > 1] == []
        assert len(set.union(*found)) == len(MEANINGS)


CONDITION, LOGIC = "trigger_condition", "execution_logic"
FAULTS = [
    (strategy(ABOVE | {"left": indicator("MACD", 9)}), f"{CONDITION}.left.name", "SMA"),
    (strategy(ABOVE | {"left": indicator("PRICE")}), f"{CONDITION}.left.name", "SMA"),
    (
        strategy(join("any", ABOVE, ABOVE | {"operator": "~"})),
        f"{CONDITION}.conditions.1.operator",
        "CROSS_BELOW",
    ),
    (strategy({"not": ABOVE | {"left": indicator("SMA", 501)}}), f"{CONDITION}.not.left.period", "500"),
    (strategy(ABOVE | {"left": indicator("SMA", "5")}), f"{CONDITION}.left.period", "integer"),
    (strategy(ABOVE | {"left": indicator("SMA")}), f"{CONDITION}.left.period", "required"),
    (strategy(ABOVE | {"left": indicator("VWAP", 5)}), f"{CONDITION}.left.period", "does not apply"),
    (
        strategy(ABOVE | {"left": indicator("OPENING_RANGE_LOW", minutes=7)}),
        f"{CONDITION}.left.minutes",
        "5-minute",
    ),
    (strategy(ABOVE | {"right": constant("1e3")}), f"{CONDITION}.right.value", "digits"),
    (strategy(ABOVE | {"right": constant(True)}), f"{CONDITION}.right.value", "number"),
    (strategy(ABOVE | {"right": indicator("RSI", 14)}), CONDITION, "rupees with points"),
    (strategy(ABOVE | {"left": constant(1)}), CONDITION, "two constants"),
    (strategy(ABOVE | {"right": PRICE}), CONDITION, "itself"),
    (strategy(ABOVE | {"conditions": [ABOVE]}), f"{CONDITION}.conditions", "does not apply"),
    (strategy({"all": [ABOVE], "any": [ABOVE]}), f"{CONDITION}.any", "does not apply"),
    (strategy(join("all")), f"{CONDITION}.conditions", "at least one"),
    (strategy(join("all", *[ABOVE] * 17)), f"{CONDITION}.conditions.16", "16"),
    (strategy(nested(60)), CONDITION + ".conditions.0" * 6, "limit of 6"),
    (strategy(OVERSOLD, timeframe=None), "timeframe", "required"),
    (strategy(timeframe="2m"), "timeframe", "15m"),
    (strategy(None), CONDITION, "required"),
    (worked(TWAP) | {"max_fires": 2}, CONDITION, "max_fires"),
    (strategy(symbol="NOPE"), "symbol", "knows"),
    (strategy(client_id="X"), "client_id", "not a field"),
    (strategy(expires_at="2027-01-04T15:00:00"), "expires_at", "offset"),
    (strategy(expires_at="2027-02-30T15:00:00Z"), "expires_at", "offset"),
    (strategy(spread={"legs": [LONG, SHORT]}), LOGIC, "not both"),
    *(
        (priced(text), f"{LOGIC}.limit_price", words)
        for text, words in [
            ("1500.05", "tick"),
            (1500.05, "tick"),
            ("__import__('os')", "LAST_TRADED_PRICE"),
            ("LTP ** 2", "'*'"),
            ("LTP * LTP", "only by a number"),
            ("1 / LTP", "only by a number"),
            ("LTP / (2 - 2)", "zero"),
            ("(LTP", "closing bracket"),
            ("LTP 2", "operator"),
            ("1e3", "operator"),
            ("\u0967\u096b\u0966\u0966", "a number"),
            ("", "ends"),
            ("0", "above 0"),
            ("LTP - 2 * LTP", "above 0"),
            ("99999999", "10000000"),
            ("ENTRY_PRICE", "stop or a target"),
            ("(" * 9 + "1" + ")" * 9, "limit of 8"),
            ("1+" * 100 + "1", "limit of 200"),
            ("LTP" + "*99999" * 9, "18 digits"),
            (None, "required"),
        ]
    ),
    (strategy(order={"order_type": "MARKET", "limit_price": None}), f"{LOGIC}.market_protection", "required"),
    (strategy(order={"order_type": "MARKET"}), f"{LOGIC}.limit_price", "does not apply"),
    (
        strategy(order={"order_type": "SL", "trigger_price": 1501}),
        f"{LOGIC}.limit_price",
        "below the trigger",
    ),
    (strategy(order={"stop_loss": "ENTRY_PRICE * 1.01"}), f"{LOGIC}.stop_loss", "below the entry"),
    (strategy(order={"stop_loss": 1490, "action": "SELL"}), f"{LOGIC}.stop_loss", "above the entry"),
    (
        strategy(order={"limit_price": "LTP * 0.98", "stop_loss": "LTP * 0.99"}),
        f"{LOGIC}.stop_loss",
        "below the entry",
    ),
    (strategy(order={"limit_price": "LTP + 1", "target": "LTP"}), f"{LOGIC}.target", "above the entry"),
    (
        strategy(compare(indicator("RSI", 14), "LT", constant("1500"))),
        "trigger_condition.right.value",
        "at most 100",
    ),
    (
        strategy(compare(indicator("RSI", 14, source="high"), "LT", constant("30"))),
        "trigger_condition.left.source",
        "does not apply",
    ),
    (strategy(order={"target": "ENTRY_PRICE - 5"}), f"{LOGIC}.target", "above the entry"),
    (worked({"type": "TWAP"}), f"{LOGIC}.algorithm.duration_seconds", "required"),
    (worked(TWAP | {"slices": 6}, quantity=5), f"{LOGIC}.algorithm.slices", "5 lots"),
    (worked(TWAP | {"display_quantity": 5}), f"{LOGIC}.algorithm.display_quantity", "does not apply"),
    (worked({"type": "ICEBERG", "display_quantity": 1}), f"{LOGIC}.algorithm.display_quantity", "1000"),
    (
        worked({"type": "POV", "participation_percent": 0}),
        f"{LOGIC}.algorithm.participation_percent",
        "above 0",
    ),
    (worked(TWAP, order_type="SL", trigger_price=1499), f"{LOGIC}.order_type", "LIMIT or MARKET"),
    (spread(LONG), "spread.legs", "at least 2"),
    (spread(*[LONG] * 5), "spread.legs", "at most 4"),
    (spread(LONG, LONG), "spread.legs.1.symbol", "already"),
    (spread(LONG, leg("OTHER24000CE", "SELL")), "spread.legs.1.symbol", "NIFTY"),
    (spread(LONG, SHORT | {"quantity": 64}), "spread.legs.1.quantity", "65"),
]


@pytest.mark.parametrize(
    ("body", "path", "words"), FAULTS, ids=[f"{path}:{words}" for _, path, words in FAULTS]
)
def test_a_fault_is_refused_with_its_path(body, path, words):
    with pytest.raises(Refused) as refused:
        compiled(body)

    [reason] = refused.value.reasons
    assert (reason.code, reason.observed) == ("MALFORMED_REQUEST", path)
    assert words in reason.message


def test_no_damage_to_a_request_gives_anything_but_a_plan_or_a_refusal():
    chance = random.Random(9)
    odd = [
        None,
        True,
        0,
        -1,
        10**30,
        1e300,
        1e-300,
        float("nan"),
        "",
        "\0",
        "\ud800",
        "not",
        [],
        {},
        [[]],
        ABOVE,
    ]
    outcomes = set()
    for _ in range(1500):
        body = part = json.loads(json.dumps(chance.choice([GUARDED, worked(TWAP), spread(LONG, SHORT)])))
        while True:
            key = chance.choice(list(part) if isinstance(part, dict) else range(len(part)))
            if not isinstance(part[key], dict | list) or chance.random() < 0.2:
                break
            part = part[key]
        part[key] = chance.choice(odd)
        try:
            outcomes.add(type(reading_of(compiled(body))))
        except Refused:
            outcomes.add(Refused)

    assert outcomes == {str, Refused}


def test_an_expiry_is_in_the_next_thirty_days():
    plan = compiled(GUARDED)

    check_expiry(plan, plan.expires_ms - 1)
    for now_ms in (plan.expires_ms, plan.expires_ms - 31 * 86_400_000):
        with pytest.raises(Refused, match="expires_at"):
            check_expiry(plan, now_ms)


def test_a_small_order_has_no_more_slices_than_lots():
    assert compiled(worked(TWAP, quantity=7)).algorithm == Twap(3600, 7)


@pytest.mark.parametrize(
    ("text", "side", "price"),
    [
        ("LAST_TRADED_PRICE * 1.001", "BUY", "1513.50"),
        ("LAST_TRADED_PRICE * 1.001", "SELL", "1513.60"),
        ("1512 * 1.001", "BUY", "1513.50"),
        ("LTP / 3 * 3", "BUY", "1512"),
        ("LTP + 0.1 + 0.2", "SELL", "1512.30"),
        ("3100 - LTP - 2 * 3", "BUY", "1582"),
        ("LTP / 7 + 1 / 3", "BUY", "216.30"),
    ],
)
def test_a_computed_price_is_exact_and_rounds_in_the_clients_favour(text, side, price):
    formula = compiled(strategy(order={"limit_price": text, "action": side})).legs[0].limit_price

    assert price_of(formula, {"LAST_TRADED_PRICE": to_money(1512)}, side, TICK) == to_money(price)


@pytest.mark.parametrize("formula", ["BEST_BID + 1", "DAY_LOW + 1", "LTP - 1512", "LTP * 9999", "1500.05"])
def test_a_missing_fact_or_an_impossible_price_gives_no_order(formula):
    with pytest.raises(NoPrice):
        price_of(formula, {"LAST_TRADED_PRICE": to_money(1512), "BEST_BID": 0}, "BUY", TICK)


@pytest.mark.parametrize(
    "order",
    [
        {"limit_price": "LTP * 0.98", "target": "LTP"},
        {"order_type": "SL", "trigger_price": "LTP + 30", "limit_price": "LTP + 31", "stop_loss": "LTP + 10"},
    ],
)
def test_an_exit_is_judged_by_an_entry_that_waits_and_not_by_the_last_price(order):
    plan = compiled(strategy(order=order))

    assert (plan.target or plan.stop_loss).startswith("LAST_TRADED_PRICE")


def test_an_rsi_may_say_that_it_reads_the_close():
    written = compare(indicator("RSI", 14, source="close"), "LT", constant("30"))

    assert compiled(strategy(written)) == compiled(strategy(OVERSOLD))


def test_the_manuals_first_example_reads_as_it_says():
    manual = PAGES["docs/strategy-language.md"]

    quoted = " ".join(re.findall(r"^> (.*)", manual.text, re.MULTILINE))
    assert reading_of(compiled(manual.blocks[0].text)) == quoted
