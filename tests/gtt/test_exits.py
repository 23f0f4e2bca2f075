"""A GTT fires unjudged, so what is closed beneath it must not turn it into new risk."""

import pytest
from msgspec.structs import replace

from gateway.book.rows import Doubt, Stake
from gateway.gtt.guarding import outlasts_its_position, oversized
from gateway.pipeline.book_facts import Prospect
from tests.book.samples import Prices, book_of, filled, pending, ticket, working


def gtt(quantity, symbol="JANFUT", **row):
    order = working("SELL", quantity, 90, symbol, 90)
    return replace(order, ticket=replace(order.ticket, order_type="GTT", variety="gtt"), **row)


def rooms(*rows):
    book = book_of(*rows, JANFUT=20)
    book.synced_at_ms = 10**9
    return {each.order_id: room for each, room in oversized(book)}


@pytest.mark.parametrize(
    ("sold", "left"), [(4, {"new": 6}), (19, {"old": 1, "new": 0}), (20, {"old": 0, "new": 0})]
)
def test_stops_are_cut_to_what_is_left_of_their_position_and_the_oldest_last(sold, left):
    stops = gtt(10, order_id="old", is_exit=True), gtt(10, order_id="new", is_exit=True)

    assert rooms(*stops, filled("SELL", sold, 100, "JANFUT")) == left


def test_nothing_is_cut_for_a_fill_that_may_be_another_stops_or_to_make_room_for_an_entry():
    stops = gtt(10, is_exit=True), gtt(10, is_exit=True)
    sale = filled("SELL", 10, 90, "JANFUT")

    assert rooms(*stops, replace(sale, origin="outside")) == {}
    assert rooms(gtt(30), gtt(10, is_exit=True), sale) == {}


def test_a_stop_is_cut_to_a_position_that_was_reduced_outside():
    sale = replace(filled("SELL", 15, 100, "JANFUT"), origin="outside")

    assert rooms(gtt(20, order_id="stop", is_exit=True), sale) == {"stop": 5}


def test_a_stop_on_a_holding_is_not_cut_for_a_sale_made_outside():
    stop, sale = (
        replace(each, ticket=replace(each.ticket, product="CNC"))
        for each in (gtt(20, is_exit=True), replace(filled("SELL", 15, 100, "JANFUT"), origin="outside"))
    )
    book = book_of(stop, sale)
    book.put(replace(book.account, holdings=(Stake(stop.line_key, 20, 100),)))
    book.synced_at_ms = 10**9

    assert (outlasts_its_position(book, stop), list(oversized(book))) == (True, [])


def test_a_stop_is_not_cancelled_for_a_position_that_could_not_be_read():
    book = book_of(gtt(20, is_exit=True), filled("SELL", 5, 100, "JANFUT"))
    book.put(replace(book.account, unread=(Doubt("positions", "JANFUT", "", (("NSE", "JANFUT"),)),)))
    book.synced_at_ms = 10**9

    assert list(oversized(book)) == []


@pytest.mark.parametrize(
    ("held", "strips"),
    [
        (gtt(10, "LOWCE"), True),
        (gtt(10, "LOWCE", state="cancelled"), False),
        (gtt(10, "LOWCE", origin="outside"), False),
        (gtt(10, "HIGHCE", is_exit=True), False),
        (gtt(10, "JANFUT"), False),
    ],
)
def test_only_a_gtt_that_was_vetted_to_write_an_option_keeps_its_hedge(held, strips):
    sale, marks = pending(ticket("SELL", 10, 1, "HIGHCE")), Prices()

    prospect = Prospect.of(book_of(held, HIGHCE=10), sale, marks.instrument(("NSE", "HIGHCE")), marks)

    assert (prospect.closes, prospect.strips_hedge) == (True, strips)
