"""The book's sum for each key's budget, and its memory of orders just made."""

from msgspec.structs import replace

from gateway.book.book import DUPLICATE_MS
from gateway.book.rows import Request
from gateway.book.transitions import requested
from tests.book.samples import book_of, filled, pending, ticket, working


def by(key_id, order, **changes):
    return replace(order, key_id=key_id, **changes)


def test_a_budget_counts_what_has_filled_or_still_may_and_no_exit():
    book = book_of(
        by("a", filled()),
        by("a", working(quantity=20)),
        by("a", pending(ticket(quantity=40)), state="unknown"),
        by("a", working(quantity=80), state="cancelled", filled=1, filled_value=100),
        by("a", working(quantity=160), state="rejected"),
        by("a", filled("SELL"), is_exit=True),
        by("b", working(quantity=3)),
    )

    assert (book.budget_used["a"], book.budget_used["b"]) == (7_100, 300)


def test_an_unconfirmed_modify_counts_at_the_worse_of_its_two_versions():
    order = by("a", working())
    modify = Request(
        "modify", "MODIFY_ORDER", "", 0, 0, ticket=ticket(quantity=5, price=110), worst_price=110
    )

    assert book_of(order, requested(order, modify)).budget_used["a"] == 1_100


def test_an_exit_that_stops_being_one_is_charged_in_full():
    order = by("a", working("SELL"), is_exit=True)

    assert book_of(order, replace(order, is_exit=False)).budget_used["a"] == 1_000


def test_an_order_is_a_twin_for_five_seconds_unless_the_broker_never_took_it():
    order = pending(ticket(), 1_000)
    book, last_ms = book_of(order, replace(order, state="filled", requests=())), 1_000 + DUPLICATE_MS

    assert [book.recent_twin(ticket(), last_ms + more) for more in (0, 1)] == [order.order_id, None]
    assert book.recent_twin(ticket(quantity=11), last_ms) is None
    assert book_of(order, replace(order, state="rejected")).recent_twin(ticket(), last_ms) is None


def test_an_exit_that_closed_nothing_can_be_tried_again_at_once():
    order = pending(ticket(), 1_000)

    def twin_of_exit(**ending):
        return book_of(order, replace(order, requests=(), **ending)).recent_twin(
            ticket(), 1_000, for_exit=True
        )

    assert twin_of_exit(state="cancelled") is None
    assert twin_of_exit(state="cancelled", filled=1) == twin_of_exit(state="working") == order.order_id


def test_a_twin_is_found_however_the_rows_arrive():
    old, twin, newest = pending(ticket(price=1)), pending(ticket(), 60_000), pending(ticket(price=2), 61_000)

    for rows in ((old, twin, newest), (newest, old, twin), (twin, newest, old)):
        assert book_of(*rows).recent_twin(ticket(), 62_000) == twin.order_id
