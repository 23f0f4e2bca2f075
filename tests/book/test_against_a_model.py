"""The book against a model broker, whose replies and rows come twice, late, out of order or never."""

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from msgspec.structs import replace

from brokers.model import Outcome
from gateway.book import transitions
from gateway.book.book import Book
from gateway.book.rows import Request
from tests.book.model_broker import ModelBroker
from tests.book.samples import Prices, key, pending, ticket

SYMBOLS = ("SHARE", "OTHER")
QUANTITIES = st.sampled_from((10, 4, 20, 30))
PRICES = st.sampled_from((100, 97, 104))
TICKETS = st.builds(ticket, st.sampled_from(("BUY", "SELL")), QUANTITIES, PRICES, st.sampled_from(SYMBOLS))
# Counted back from the newest, which is where the races are.
PICKS = st.integers(0, 3)
FATES = st.sampled_from(("answered", "answered", "answered late", "reply lost", "request lost", "refused"))
# Few terms, so that an order often goes back to earlier ones.
CHANGES = st.tuples(
    st.sampled_from(((10, 100), (4, 100), (30, 97), (20, 104))), FATES, st.lists(PICKS, max_size=3)
)


def picked(things, pick):
    return things[-1 - pick % len(things)] if things else None


class BookAgainstBroker(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.book, self.broker = Book("C"), ModelBroker()
        self.prices = Prices(SHARE=100, OTHER=100)
        self.clock_ms = 0
        self.replies = []
        self.delayed_places = []
        self.ours = []
        self.last_seen = {}

    @initialize(asked=TICKETS)
    def start_with_a_working_order(self, asked):
        self.place(asked, "answered")

    @rule(asked=TICKETS, fate=FATES)
    def place(self, asked, fate):
        order = pending(asked, self.now_ms())
        self.book.put(order)
        self.ours.append(order.order_id)
        if fate == "request lost":
            self.delayed_places.append(order)
        number = "" if fate in ("request lost", "refused") else self.broker.place(asked, order.tag).number
        self._reply(order, "place", fate, number)

    @rule()
    def a_lost_place_arrives_after_all(self):
        if self.delayed_places:
            order = self.delayed_places.pop()
            self.broker.place(order.ticket, order.tag)

    @rule(asked=TICKETS)
    def place_outside(self, asked):
        self.broker.place(asked, "")

    @rule(pick=PICKS, changes=st.lists(CHANGES, min_size=1, max_size=4))
    def modify(self, pick, changes):
        """Each change is followed by reads, since a stale row matters most just then."""
        for (quantity, price), fate, ages in changes:
            order = picked(self._working(), pick)
            # Policy lets only one modify be unanswered at a time.
            if order and not any(each.stage == "open" for each in order.requests):
                asked = replace(order.ticket, quantity=quantity, price=price)
                self._change(order, "MODIFY_ORDER", asked, fate)
                self._read(self._real(order), ages)

    @rule(pick=PICKS, fate=FATES)
    def cancel(self, pick, fate):
        if order := picked(self._working(), pick):
            self._change(order, "CANCEL_ORDER", None, fate)

    @rule(pick=PICKS, quantity=st.sampled_from((1, 3, 30)))
    def fill(self, pick, quantity):
        if order := picked(self.broker.orders, pick):
            self.broker.fill(order, quantity)

    @rule(pick=PICKS, state=st.sampled_from(("cancelled", "rejected")))
    def the_broker_ends_an_order(self, pick, state):
        if order := picked(self.broker.orders, pick):
            self.broker.end(order, state)

    @rule(pick=PICKS)
    def a_reply_comes_late_or_again(self, pick):
        if reply := picked(self.replies, pick):
            self._take_reply(*reply)

    @rule(pick=PICKS, ages=st.lists(PICKS, min_size=1, max_size=3))
    def reads_show_rows_of_any_age(self, pick, ages):
        if order := picked(self.broker.orders, pick):
            self._read(order, ages)

    @rule(symbol=st.sampled_from(SYMBOLS), price=PRICES)
    def a_second_passes_and_a_price_moves(self, symbol, price):
        self.broker.second += 1
        self.prices.move(symbol, price)

    @rule()
    def a_pause_ends_with_a_true_read(self):
        self.clock_ms += transitions.STALE_ROW_MS
        self.broker.second += 1
        for real in self.broker.orders:
            self._take_row(real.rows[-1])

    @invariant()
    def nothing_goes_back(self):
        for order in self.book.orders.values():
            before = self.last_seen.get(order.order_id, order)
            assert order.filled >= before.filled
            assert before.is_open or order.state == before.state
            self.last_seen[order.order_id] = order

    @invariant()
    def all_that_can_fill_is_reserved(self):
        """A fill that the book has not heard of must still be inside the reservation."""
        for order in map(self.book.orders.get, self.ours):
            if real := next((each for each in self.broker.orders if each.tag == order.tag), None):
                quantity, price = order.reserved
                assert order.filled + quantity >= real.filled + real.can_fill
                assert not real.can_fill or price >= real.ticket.price

    @invariant()
    def the_running_sums_equal_a_fresh_count(self):
        fresh = Book("C")
        for order in self.book.orders.values():
            fresh.put(order)
        assert fresh.lines == self.book.lines
        assert self.book.exposure(self.prices) == fresh.exposure(self.prices)

    def teardown(self):
        """Once every reply and one true read are in, the book is the broker's."""
        for reply in self.replies:
            self._take_reply(*reply)
        self.a_pause_ends_with_a_true_read()
        found = sorted(each.broker_order_id for each in self.book.orders.values() if each.broker_order_id)
        assert found == sorted(each.number for each in self.broker.orders)
        for real in self.broker.orders:
            order = self.book.order_for(real.rows[-1])
            assert (order.filled, order.is_open) == (real.filled, real.state == "live")
            # A modify whose reply was lost may stay in doubt.
            in_doubt = [each.ticket for each in order.requests if each.stage == "unknown"]
            assert real.ticket in (order.ticket, *in_doubt)
        assert [self.book.line(key(each)).net for each in SYMBOLS] == list(map(self.broker.position, SYMBOLS))
        assert sum(self.book.profit(self.prices)) == self.broker.profit(self.prices)

    def now_ms(self):
        self.clock_ms += 1
        return self.clock_ms

    def _working(self):
        return [order for order in map(self.book.orders.get, self.ours) if order.state == "working"]

    def _real(self, order):
        return next(each for each in self.broker.orders if each.number == order.broker_order_id)

    def _read(self, real, ages):
        for age in ages:
            self._take_row(picked(real.rows, age))
            self.nothing_goes_back()
            self.all_that_can_fill_is_reserved()

    def _change(self, order, op, asked, fate):
        at_ms = self.now_ms()
        request = Request(
            f"r{at_ms}", op, "", at_ms, 0, ticket=asked, worst_price=asked.price if asked else 0
        )
        self.book.put(transitions.requested(order, request))
        real = self._real(order)
        if fate not in ("request lost", "refused"):
            is_done = self.broker.modify(real, asked) if asked else self.broker.end(real, "cancelled")
            fate = fate if is_done or fate == "reply lost" else "refused"
        self._reply(order, request.id, fate, real.number)

    def _reply(self, order, request_id, fate, number):
        outcome = Outcome("accepted", number)
        if not fate.startswith("answered"):
            outcome = Outcome("rejected" if fate == "refused" else "unknown")
        self.replies.append((order.order_id, request_id, outcome))
        if fate != "answered late":
            self._take_reply(*self.replies[-1])

    def _take_reply(self, order_id, request_id, outcome):
        self.book.put(transitions.answered(self.book.orders[order_id], request_id, outcome, self.now_ms()))

    def _take_row(self, row):
        if order := self.book.order_for(row):
            self.book.put(transitions.reported(order, row, self.now_ms(), 0))
        else:
            self.book.put(transitions.placed_outside("C", "D", row, self.now_ms(), 0))


TestBookAgainstBroker = BookAgainstBroker.TestCase
TestBookAgainstBroker.settings = settings(
    max_examples=400, report_multiple_bugs=False, stateful_step_count=30
)
