"""One order's states, and the guard against its twin."""

from itertools import permutations

import pytest
from msgspec.structs import replace

from brokers.model import Outcome
from gateway.book.book import SLOW_ANSWER_MS, TWIN_GUARD_MS
from gateway.book.rows import Request
from gateway.book.transitions import STALE_ROW_MS, answered, given_up, lapsed, reported, requested
from tests.book.samples import book_of, key, pending, report, ticket, working

ACCEPTED = Outcome("accepted", "b1")


def lost(asked):
    return answered(pending(asked), "place", Outcome("unknown"), 10)


def modified(order, result="accepted", at_ms=10, **terms):
    asked = replace(order.ticket, **terms)
    request = Request(f"m{at_ms}", "MODIFY_ORDER", "", at_ms, 0, ticket=asked, worst_price=asked.price)
    return answered(requested(order, request), request.id, Outcome(result), at_ms)


@pytest.mark.parametrize(
    ("result", "state", "reserved"),
    [
        ("accepted", "working", 10),
        ("unknown", "unknown", 10),
        ("rejected", "rejected", 0),
        ("not_sent", "not_sent", 0),
    ],
)
def test_only_a_sure_refusal_of_a_place_releases_it(result, state, reserved):
    order = answered(pending(ticket()), "place", Outcome(result), 1)

    assert (order.state, order.reserved[0]) == (state, reserved)


def test_a_fill_ends_the_same_in_whatever_order_its_news_comes():
    start = pending(ticket())
    complete, partial = report(start, "filled", 10), report(start, "live", 4)
    for news in permutations([complete, partial, complete, ACCEPTED]):
        order = start
        for each in news:
            order = answered(order, "place", each, 1) if each is ACCEPTED else reported(order, each, 1, 0)

        assert (order.state, order.filled, order.filled_value, order.requests) == ("filled", 10, 1_000, ())


def test_an_acknowledged_cancel_releases_nothing():
    order = requested(working(), Request("c", "CANCEL_ORDER", "", 1, 0))

    assert answered(order, "c", ACCEPTED, 2).reserved == (10, 100)


def test_a_modify_holds_the_larger_quantity_at_the_higher_price_until_the_book_shows_it():
    order = modified(working("BUY", 20, 100), quantity=5, price=104)
    assert order.reserved == (20, 104)
    assert reported(order, report(order), 20, 0).reserved == (20, 104)
    assert reported(order, report(order, "changing", quantity=5, price=104), 20, 0).reserved == (20, 104)

    assert reported(order, report(order, quantity=5, price=104), 20, 0).reserved == (5, 104)


@pytest.mark.parametrize(("result", "reserved"), [("rejected", 10), ("not_sent", 10), ("unknown", 30)])
def test_a_larger_modify_is_released_only_by_a_sure_refusal(result, reserved):
    assert modified(working(), result, quantity=30).reserved[0] == reserved


def test_a_stale_row_of_the_same_second_does_not_undo_a_confirmed_modify():
    order = modified(modified(working(), quantity=4), at_ms=11, quantity=30)
    order = reported(order, report(order, quantity=30), 20, 0)

    assert reported(order, report(order, quantity=4), 30, 0).reserved[0] == 30


def test_a_modify_back_to_the_first_terms_is_confirmed_only_by_a_later_read():
    order = modified(modified(working(), quantity=30), at_ms=11, quantity=10)

    assert reported(order, report(order), 12, 0).reserved[0] == 30
    assert reported(order, report(order), 12 + STALE_ROW_MS, 0).reserved[0] == 10


def test_a_change_made_at_the_broker_is_followed():
    order = modified(working(), quantity=4)
    order = reported(order, report(order, quantity=4), 20, 0)

    assert reported(order, report(order, updated_at="2", quantity=10), 30, 0).reserved[0] == 10


def test_an_order_given_up_comes_back_if_the_broker_shows_it():
    order = given_up(lost(ticket()))
    row = report(order, filled=3)
    assert order.reserved[0] == 0

    revived = reported(book_of(order).order_for(row), row, 20, 0)

    assert (revived.state, revived.filled, revived.reserved[0]) == ("working", 3, 7)


def test_a_copied_tag_does_not_hide_another_order():
    known, sought = working(), lost(ticket())
    book = book_of(known, sought)

    assert book.order_for(replace(report(known), broker_order_id="another")) is None
    assert book.order_for(report(sought, side="SELL")) is None


def test_an_order_from_an_earlier_day_counts_for_nothing_but_stays_unknown():
    order = lapsed(replace(working(), filled=4, filled_value=400), 5)
    book = book_of(order)

    assert (book.line(key()).is_active, list(book.unknown())) == (False, [order])


def test_an_unknown_order_bars_its_twin_and_no_other_order():
    book, much_later_ms = book_of(lost(ticket())), 10 * TWIN_GUARD_MS
    others = ticket(quantity=11), ticket(price=101), ticket("SELL"), ticket(symbol="OTHER")

    assert book.doubtful_twins(ticket(), much_later_ms) == 1
    assert [book.doubtful_twins(each, much_later_ms) for each in others] == [0] * 4


def test_a_found_order_bars_its_twin_for_a_minute():
    order = lost(ticket())
    book = book_of(reported(order, report(order, "filled", 10), 500, 0))

    assert [book.doubtful_twins(ticket(), 500 + TWIN_GUARD_MS + more) for more in (0, 1)] == [1, 0]


def test_a_found_stop_bars_its_twin_although_it_has_fired():
    stop = ticket(trigger=99)
    order = lost(stop)
    book = book_of(reported(order, report(order, "filled", 10, order_type="LIMIT"), 500, 0))

    assert book.doubtful_twins(stop, 600) == 1


@pytest.mark.parametrize("has_filled", [False, True])
def test_an_order_whose_reply_is_slow_bars_its_twin(has_filled):
    order = pending(ticket())
    book = book_of(reported(order, report(order, "filled", 10), 5, 0) if has_filled else order)

    assert [book.doubtful_twins(ticket(), SLOW_ANSWER_MS + more) for more in (0, 1)] == [0, 1]


def test_an_order_answered_in_the_usual_way_bars_nothing():
    book = book_of(answered(pending(ticket()), "place", ACCEPTED, 5))

    assert book.doubtful_twins(ticket(), 2 * SLOW_ANSWER_MS) == 0
