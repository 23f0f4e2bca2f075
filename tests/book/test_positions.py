"""Exposure, profit, and the check against the broker's positions."""

import pytest
from msgspec.structs import replace

from gateway.book.rows import Mismatch
from gateway.book.worth import worth_of
from gateway.reconcile.crosscheck import CHECKS_TO_LAST, Crosscheck
from tests.book.samples import Prices, book_of, filled, key, working

EXPOSURES = {
    "a buy counts at its limit": (book_of(working("BUY", 10, 95)), 950),
    "a position counts at the last price": (book_of(filled("BUY", 10, 95)), 1_100),
    "a short counts like a long": (book_of(SHARE=-10), 1_100),
    "open buys add to a long": (book_of(working("BUY", 5, 90), SHARE=10), 1_550),
    "an open exit frees nothing": (book_of(working("SELL", 10, 120), SHARE=10), 1_100),
    "opposite orders do not net": (book_of(working("BUY", 10, 90), working("SELL", 10, 120)), 1_200),
    "a reversal counts its far side": (book_of(working("SELL", 30, 120), SHARE=10), 2_400),
    "instruments do not net": (book_of(SHARE=10, OTHER=-10), 1_600),
    "holdings are no position": (book_of(holding=50), 0),
    "selling holdings is no short": (book_of(filled("SELL", 20), working("SELL", 30), holding=50), 0),
    "selling past the holdings is": (book_of(working("SELL", 60), holding=50), 1_000),
    "holdings do not cover a buy": (book_of(working("BUY", 10), holding=50), 1_000),
    "a market order counts at the last price": (book_of(working("BUY", 10, 0)), 1_100),
    "without any price it is not known": (book_of(working("BUY", 10, 0, "JANFUT")), None),
}
PROFITS = {
    "a round trip": (book_of(filled("BUY", 10, 100), filled("SELL", 10, 97)), (-30, 0)),
    "part closed": (book_of(filled("BUY", 10, 100), filled("SELL", 4, 105)), (20, 60)),
    "a short": (book_of(filled("SELL", 10, 100)), (0, -100)),
    "a reversal": (book_of(filled("BUY", 10, 100), filled("SELL", 15, 104)), (40, -30)),
    "carried in, from the last close": (book_of(filled("SELL", 4, 90), SHARE=10), (-40, 60)),
    "holdings, only once sold": (book_of(filled("SELL", 10, 95), holding=50), (-50, 0)),
}


@pytest.mark.parametrize(("book", "exposure"), EXPOSURES.values(), ids=EXPOSURES)
def test_exposure_is_each_lines_worse_side(book, exposure):
    assert book.exposure(Prices(SHARE=110, OTHER=50)) == exposure


def test_exposure_follows_prices_and_rows():
    order, prices = working("BUY", 10, 100), Prices(SHARE=100, OTHER=100)
    book = book_of(order, OTHER=10)
    assert book.exposure(prices) == 2_000

    prices.move("OTHER", 150)
    assert book.exposure(prices) == 2_500
    book.put(replace(order, state="cancelled"))
    assert book.exposure(prices) == 1_500


def test_trying_a_line_leaves_the_book_as_it_was():
    book, prices = book_of(SHARE=10), Prices(SHARE=100)
    tried = book.line(key()).copy()
    tried.count(working("BUY", 5), 1)
    legs = book.valued(prices).legs_with("SHARE", (prices.instrument(key()[:2]), tried))

    assert (worth_of(legs, prices).exposure, book.exposure(prices)) == (1_500, 1_000)


@pytest.mark.parametrize(("book", "profit"), PROFITS.values(), ids=PROFITS)
def test_profit_is_split_into_realised_and_unrealised(book, profit):
    assert book.profit(Prices(SHARE=110)) == profit


def verdicts(check, book, at_broker, times_ms):
    return [check.judge(book, at_broker, now_ms) for now_ms in times_ms]


@pytest.mark.parametrize(
    ("ours", "at_broker"), [(10, {key(): 30}), (10, {key(): -10}), (0, {key(): 5}), (10, {})]
)
def test_a_difference_that_lasts_is_a_mismatch(ours, at_broker):
    *early, (found,) = verdicts(Crosscheck(100), book_of(SHARE=ours), at_broker, [0, 1, 2, 3, 200])

    assert not any(early)
    assert (found.book_quantity, found.broker_quantity) == (ours, at_broker.get(key(), 0))


def test_time_alone_does_not_make_a_mismatch():
    times_ms = [1_000 * check for check in range(CHECKS_TO_LAST - 1)]

    assert not any(verdicts(Crosscheck(100), book_of(), {key(): 5}, times_ms))


def test_a_broker_whose_positions_trail_steady_fills_is_no_mismatch():
    check, book = Crosscheck(0), book_of()
    for fills in range(10):
        book.put(filled())

        assert check.judge(book, {key(): 10 * fills}, fills) == ()


def test_steady_fills_do_not_hide_a_real_difference():
    check, book = Crosscheck(0), book_of()
    for fills in range(1, 5):
        book.put(filled())
        found = check.judge(book, {key(): 10 * fills + 500}, fills)

    assert [each.broker_quantity - each.book_quantity for each in found] == [500]


def test_a_mismatch_outlives_a_restart_and_ends_when_the_two_agree():
    standing = Mismatch(key(), 10, 30, 0)
    book = book_of(mismatches=(standing,), SHARE=10)

    assert Crosscheck(100).judge(book, {key(): 30}, 1) == (standing,)
    assert Crosscheck(100).judge(book, {key(): 10}, 1) == ()
