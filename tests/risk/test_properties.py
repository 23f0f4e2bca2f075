"""What is kept up to date step by step equals what a fresh computation gives."""

import itertools
import random
from datetime import date, timedelta

import pytest
from msgspec.structs import replace

from brokers.model import Funds, Ticket
from gateway.book.book import Book
from gateway.book.funds import FreeFunds
from gateway.book.rows import Account, Order, Stake
from gateway.market.instruments import Instrument
from gateway.risk.history import Returns
from gateway.risk.portfolio import PortfolioRisk

SEEDS = range(40)


def _instruments(name):
    yield Instrument("NSE", name, "equity", "equity", name, False, 1, 1, True, sector=name[0])
    kinds = ("future", 0), *itertools.product(("call", "put"), (90, 100, 110))
    for (kind, strike), expiry in itertools.product(kinds, ("2027-01-25", "2027-02-23")):
        what = "NFO", f"{name}{expiry}{kind}{strike}", kind, "derivatives", name, False
        yield Instrument(*what, 1, 1, True, expiry, strike, sector=name[0])


INSTRUMENTS = {
    (each.exchange, each.symbol): each for name in ("AA", "AB", "C") for each in _instruments(name)
}
# The last is a share on an exchange whose master is not loaded.
KEYS = [*INSTRUMENTS, *[("BSE", "AA")] * 4]


class Marks:
    instrument = staticmethod(INSTRUMENTS.get)

    def __init__(self):
        self.epoch = 0
        self.prices = {key: 5 if "call" in key[1] or "put" in key[1] else 100 for key in KEYS}

    def last(self, key):
        return self.prices[key]


def order_in(key, number, draw, marks):
    price, side = marks.last(key), draw.choice(("BUY", "SELL"))
    product = draw.choice(("MIS", "NRML", "NRML"))
    ticket = Ticket(*key, side, product, "LIMIT", "DAY", draw.randint(1, 5), price)
    return Order(f"o{number}", "C", "D", ticket, price, "working", 0)


def ended(order, filled):
    return replace(order, state="cancelled", filled=filled, filled_value=filled * order.ticket.price)


def book_of(rows):
    book = Book("C")
    for row in rows:
        book.put(row)
    return book


def returns(draw):
    days = [(date(2027, 1, 1) - timedelta(back)).isoformat() for back in range(300, 0, -1)]
    return Returns(
        {name: [(day, draw.randint(950, 1050)) for day in days] for name in ("AA", "AB")}, days[-1]
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_the_running_valuation_and_var_equal_fresh_ones(seed):
    draw, marks, book, risk = random.Random(seed), Marks(), Book("C"), PortfolioRisk()
    history = returns(draw)
    for number in range(60):
        step, working = draw.random(), list(book.unfinished.values())
        if step < 0.05:
            marks.prices[draw.choice(KEYS)] += 1
            marks.epoch += 1
        elif step < 0.08:
            book.put(Account("C", "D", (Stake((*draw.choice(KEYS), "NRML"), draw.randint(-9, 9), 100),)))
        elif step < 0.5 and working:
            order = draw.choice(working)
            book.put(ended(order, draw.randint(0, order.ticket.quantity)))
        else:
            book.put(order_in(draw.choice(KEYS), number, draw, marks))
        if draw.random() < 0.3:
            continue
        kept, fresh = book.valued(marks), book_of([book.account, *book.orders.values()]).valued(marks)
        assert (kept.total, +kept.by_sector) == (fresh.total, +fresh.by_sector)
        name = draw.choice(("AA", "AB", "C"))
        ours, theirs = (
            each.measure("C", valuation, history, name, 700)
            for each, valuation in ((risk, kept), (PortfolioRisk(), fresh))
        )
        assert ours[:4] == pytest.approx(theirs[:4], abs=1)
        assert sorted(ours.doubts) == sorted(theirs.doubts)


@pytest.mark.parametrize("seed", SEEDS)
def test_exposure_is_never_below_what_any_fills_could_leave(seed):
    draw, marks = random.Random(seed), Marks()
    for _ in range(25):
        unwanted = draw.choice(("call", "put"))
        keys = [key for key, each in INSTRUMENTS.items() if each.underlying == "C" and each.kind != unwanted]
        orders = [order_in(draw.choice(keys), number, draw, marks) for number in range(8)]
        done, working = [ended(order, order.ticket.quantity) for order in orders[:5]], orders[5:]
        reserved = book_of(done + working).exposure(marks)

        for fills in itertools.product(*({0, 1, order.ticket.quantity} for order in working)):
            assert book_of(done + list(map(ended, working, fills))).exposure(marks) <= reserved


class Purse:
    """One client's orders as Pehra and the broker each know them."""

    CASH = 10_000

    def __init__(self):
        self.funds, self.rows, self.at_broker = FreeFunds(), {}, {}
        self._clock, self._version = itertools.count(1), 0
        self.funds.take(*self.read())

    def put(self, order, **changes):
        self._version += 1
        row = replace(order, version=self._version, **changes)
        self.funds.note(self.rows.get(row.order_id), row, is_reweighed=True)
        self.rows[row.order_id] = row

    def advance(self, order, step):
        if order.state == "working":
            del self.at_broker[order.order_id]
            self.put(order, state="cancelled")
        elif step == "lose":
            self.put(order, state="unknown")
        else:
            self.at_broker[order.order_id] = order.margin
            if step == "answer":
                self.put(order, state="working", broker_order_id="b")

    def read(self):
        free = self.CASH - sum(self.at_broker.values())
        return Funds(free, free), next(self._clock), self._version

    def open_orders(self):
        return [each for each in self.rows.values() if each.is_open]

    def unspent(self):
        return self.CASH - sum(each.margin for each in self.open_orders())


@pytest.mark.parametrize("seed", SEEDS)
def test_free_funds_are_never_overstated_and_are_exact_once_all_is_read(seed):
    draw, purse, reads = random.Random(seed), Purse(), []
    for number in range(80):
        step = draw.choice(("place", "arrive", "answer", "lose", "read", "take"))
        if step == "place" or not purse.open_orders():
            purse.put(order_in(KEYS[0], number, draw, Marks()), state="pending", margin=draw.randint(1, 99))
        elif step == "read":
            reads.append(purse.read())
        elif step == "take" and reads:
            purse.funds.take(*reads.pop(draw.randrange(len(reads))))
        else:
            purse.advance(draw.choice(purse.open_orders()), step)
        assert purse.funds.free(commodity=False) <= purse.unspent()

    for order in purse.open_orders():
        purse.advance(order, "answer")
    purse.funds.take(*purse.read())
    assert purse.funds.free(commodity=False) == purse.unspent()
