"""What counts as an exit, what a kill keeps, and the order in which a square-off closes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from gateway.book.exits import only_closes, strips_hedge
from gateway.book.rows import Mismatch
from gateway.kills.legs import next_legs
from gateway.kills.reach import fates
from gateway.pipeline.tickets import protected_price
from killswitch.switch import Kill
from tests.book.samples import INSTRUMENTS, book_of, filled, key, working

FREEZE = Kill("k", "global", "", "freeze", "test", "risk", engaged_at_ms=10**9)
DISPUTED = book_of(mismatches=(Mismatch(key(), 10, 4, 0),), SHARE=10)
EXITS = {
    "the whole long": (book_of(SHARE=10), "SELL", 10, "SHARE", True),
    "part of a short": (book_of(SHARE=-10), "BUY", 4, "SHARE", True),
    "one more than the position": (book_of(SHARE=10), "SELL", 11, "SHARE", False),
    "the position's own side": (book_of(SHARE=10), "BUY", 1, "SHARE", False),
    "against a buy that has not filled": (book_of(working()), "SELL", 10, "SHARE", False),
    "what other exits leave": (book_of(working("SELL", 6), SHARE=10), "SELL", 4, "SHARE", True),
    "what other exits cover": (book_of(working("SELL", 6), SHARE=10), "SELL", 5, "SHARE", False),
    "holdings": (book_of(holding=25), "SELL", 25, "SHARE", True),
    "holdings already sold": (book_of(filled("SELL", 20), holding=25), "SELL", 6, "SHARE", False),
    "buying sold holdings back": (book_of(filled("SELL", 20), holding=25), "BUY", 20, "SHARE", False),
    "what both sides of a mismatch show": (DISPUTED, "SELL", 4, "SHARE", True),
    "what the broker does not show": (DISPUTED, "SELL", 5, "SHARE", False),
    "a spread's short leg": (book_of(LOWCE=-10, HIGHCE=10), "BUY", 10, "LOWCE", True),
    "a spread's long leg": (book_of(LOWCE=-10, HIGHCE=10), "SELL", 1, "HIGHCE", False),
    "spare cover": (book_of(LOWCE=-10, HIGHCE=15), "SELL", 5, "HIGHCE", True),
    "cover for an open sell": (
        book_of(working("SELL", symbol="LOWCE"), HIGHCE=10),
        "SELL",
        10,
        "HIGHCE",
        False,
    ),
    "the shares behind a covered call": (book_of(holding=10, LOWCE=-10), "SELL", 10, "SHARE", False),
    "a put spread's long leg": (book_of(HIGHPE=-10, LOWPE=10), "SELL", 10, "LOWPE", False),
    "the put that guards a future": (book_of(JANFUT=10, LOWPE=10), "SELL", 10, "LOWPE", False),
    "the future that a put guards": (book_of(JANFUT=10, LOWPE=10), "SELL", 10, "JANFUT", True),
    "the put that guards holdings": (book_of(holding=10, LOWPE=10), "SELL", 10, "LOWPE", True),
    "one side of a long straddle": (book_of(LOWCE=10, LOWPE=10), "SELL", 10, "LOWCE", True),
    "another underlying": (book_of(OTHER=10, LOWCE=-10), "SELL", 10, "OTHER", True),
}


@pytest.mark.parametrize(("book", "side", "quantity", "symbol", "is_exit"), EXITS.values(), ids=EXITS)
def test_an_exit_only_closes_and_strips_no_hedge(book, side, quantity, symbol, is_exit):
    after = book.line(key(symbol)).copy()
    after.count(working(side, quantity, symbol=symbol), 1)

    assert (only_closes(after, side) and not strips_hedge(book, after, side, INSTRUMENTS)) == is_exit


def fates_of(orders, kill=FREEZE, **opening):
    found = {order.order_id: fate for order, fate in fates(kill, book_of(*orders, **opening), INSTRUMENTS)}
    return [found.get(order.order_id) for order in orders]


def test_a_kill_keeps_the_stop_when_a_stop_and_a_target_do_not_both_fit():
    orders = [working("SELL", price=105), working("SELL", trigger=95), working("BUY")]

    assert fates_of(orders, SHARE=10) == ["cancel", "protective", "cancel"]


def test_a_kill_does_not_keep_an_exit_that_a_later_outside_order_covers():
    orders = [working("SELL"), replace(working("SELL"), origin="outside")]

    assert fates_of(orders, SHARE=10) == ["cancel", "outside"]


def test_a_stop_is_not_lost_for_the_sake_of_an_order_that_the_kill_cancels():
    orders = [working("SELL", symbol="HIGHCE", trigger=95), working("SELL", symbol="LOWCE")]
    on_the_stop_alone = replace(FREEZE, scope="instrument", target="NSE:HIGHCE")

    assert fates_of(orders, HIGHCE=10) == ["protective", "cancel"]
    assert fates_of(orders, on_the_stop_alone, HIGHCE=10) == ["cancel", None]


def test_cancel_exits_takes_the_exits_from_before_the_kill_and_no_later_ones():
    later = replace(working("SELL", 3), created_at_ms=FREEZE.engaged_at_ms + 1)
    orders = [working("SELL", 3), replace(working("SELL", 3), origin="square_off"), later]

    assert fates_of(orders, replace(FREEZE, cancel_exits=True), SHARE=10) == [
        "cancel",
        "cancel",
        "protective",
    ]


def test_a_square_offs_order_is_kept_only_while_there_is_a_position_to_close():
    orders = [replace(working("BUY", symbol="FEBFUT"), origin="square_off")]

    assert fates_of(orders, JANFUT=10, FEBFUT=-10) == ["protective"]
    assert fates_of(orders, JANFUT=10) == ["cancel"]


def rounds(book, failing=()):
    """What a square-off sends in each round, if all but `failing` fill."""
    sent, tried = [], set()
    while keys := next_legs(book, tried, INSTRUMENTS):
        tried.update(keys)
        sent.append(sorted(each[1] for each in keys))
        for line in [book.line(each) for each in keys if each[1] not in failing]:
            book.put(filled("SELL" if line.net > 0 else "BUY", abs(line.net), symbol=line.key[1]))
    return sent


def test_a_square_off_closes_a_short_before_its_hedge():
    assert rounds(book_of(HIGHCE=10, LOWCE=-10, OTHER=5)) == [["LOWCE", "OTHER"], ["HIGHCE"]]
    assert rounds(book_of(FEBFUT=10, JANFUT=-10)) == [["JANFUT"], ["FEBFUT"]]


def test_a_short_that_will_not_close_keeps_enough_cover():
    assert rounds(book_of(HIGHCE=10, MIDCE=10, LOWCE=-10), ["LOWCE"]) == [["LOWCE"], ["HIGHCE"]]
    assert rounds(book_of(FEBFUT=10, JANFUT=-10), ["JANFUT"]) == [["JANFUT"]]


def test_a_sell_that_could_not_be_cancelled_keeps_its_cover():
    assert rounds(book_of(working("SELL", symbol="LOWCE"), HIGHCE=10)) == []


def test_a_square_off_leaves_holdings_alone():
    assert rounds(book_of(filled("SELL", 5), holding=25)) == []


@given(st.integers(1, 10**6), st.sampled_from((25, 100, 500, 1_000)), st.integers(0, 2_000))
def test_a_protected_price_is_on_the_tick_through_the_market_and_within_the_protection(ticks, tick, bps):
    last = ticks * tick
    for side, direction in (("BUY", 1), ("SELL", -1)):
        price = protected_price(side, last, tick, bps)
        through = direction * (price - last)

        assert (price > 0, price % tick) == (True, 0)
        assert 0 <= through * 10_000 <= last * bps < (through + tick) * 10_000
