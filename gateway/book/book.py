"""One client's rows, with the sums and indexes that keep a decision's cost apart from the day's size."""

from collections.abc import Iterator
from typing import Protocol

from msgspec.structs import replace

from brokers.model import InstrumentKey, OrderReport, Ticket
from brokers.money import Money
from gateway.book.line import Line
from gateway.book.rows import Account, LineKey, Order, Row

TWIN_GUARD_MS = 60_000
# An agent that has waited this long for its answer may have given up and retried.
SLOW_ANSWER_MS = 1_000


class Prices(Protocol):
    # Changes whenever a price does.
    epoch: int

    def last(self, key: InstrumentKey) -> Money:
        """The latest price known, or 0."""


class Book:
    def __init__(self, client_id: str) -> None:
        self.client_id = client_id
        self._valued_at = -1
        self.clear()

    def clear(self) -> None:
        self.account = Account(self.client_id)
        # In the order of their last change.
        self.orders: dict[str, Order] = {}
        # Those that may still fill, or have a request under way.
        self.unfinished: dict[str, Order] = {}
        # Those that are or lately were without a sure outcome.
        self.doubtful: dict[str, Order] = {}
        # Those with fills whose trade numbers have not been read.
        self.untraded: set[str] = set()
        # Those declared never placed, which the broker may yet show.
        self.given_up: dict[str, Order] = {}
        self.lines: dict[LineKey, Line] = {}
        self._by_broker_id: dict[str, str] = {}
        self._by_tag: dict[str, str] = {}
        self._forget_values()

    def put(self, row: Row) -> None:
        if isinstance(row, Account):
            self._put_account(row)
            return
        if earlier := self.orders.pop(row.order_id, None):
            self._line_to_change(earlier.line_key).count(earlier, -1)
        self._line_to_change(row.line_key).count(row, 1)
        self.orders[row.order_id] = row
        _keep_if((row.is_open and not row.lapsed) or bool(row.requests), self.unfinished, row)
        _keep_if(row.awaits_reply or row.state == "unknown" or row.found_at_ms > 0, self.doubtful, row)
        if row.lapsed:
            return
        _keep_if(row.state == "not_sent" and row.unknown_since_ms > 0, self.given_up, row)
        if row.filled > row.traded:
            self.untraded.add(row.order_id)
        else:
            self.untraded.discard(row.order_id)
        if row.broker_order_id:
            self._by_broker_id[row.broker_order_id] = row.order_id
            self._by_tag.pop(row.tag, None)
        else:
            self._by_tag[row.tag] = row.order_id

    def line(self, key: LineKey) -> Line:
        return self.lines.get(key) or Line(key)

    def order_for(self, report: OrderReport) -> Order | None:
        """A tag only matches an order that has no broker number yet, so a copied tag hides nothing."""
        if order_id := self._by_broker_id.get(report.broker_order_id):
            return self.orders[order_id]
        order = self.orders.get(self._by_tag.get(report.tag, ""))
        if order is None:
            return None
        ours, theirs = order.ticket, report.ticket
        same = (ours.exchange, ours.symbol, ours.side) == (theirs.exchange, theirs.symbol, theirs.side)
        return order if same else None

    def changed_after(self, version: int) -> list[Order]:
        newer = []
        for order in reversed(self.orders.values()):
            if order.version <= version:
                break
            newer.append(order)
        return newer[::-1]

    def unknown(self) -> Iterator[Order]:
        return (order for order in self.doubtful.values() if order.state == "unknown")

    def doubtful_twins(self, ticket: Ticket, now_ms: int) -> int:
        twins = 0
        for order in list(self.doubtful.values()):
            if order.awaits_reply:
                in_doubt = now_ms - order.created_at_ms > SLOW_ANSWER_MS and order.state != "rejected"
            elif order.state == "unknown":
                in_doubt = not order.lapsed
            elif now_ms - order.found_at_ms > TWIN_GUARD_MS:
                del self.doubtful[order.order_id]
                continue
            else:
                in_doubt = order.state != "rejected"
            twins += in_doubt and _are_twins(order.ticket, ticket)
        return twins

    def exposure(self, prices: Prices) -> Money | None:
        """None if a line cannot be valued."""
        if self._valued_at != prices.epoch:
            self._forget_values()
            self._valued_at = prices.epoch
        while self._changed_lines:
            key = self._changed_lines.pop()
            value = self.lines[key].exposure(prices.last(key[:2]))
            self._total += (value or 0) - self._values.get(key, 0)
            self._values[key] = value or 0
            if value is None:
                self._unvalued.add(key)
            else:
                self._unvalued.discard(key)
        return None if self._unvalued else self._total

    def exposure_with(self, line: Line, prices: Prices) -> Money | None:
        """The exposure if `line` stood in place of the book's own."""
        total, value = self.exposure(prices), line.exposure(prices.last(line.key[:2]))
        return None if total is None or value is None else total - self._values.get(line.key, 0) + value

    def profit(self, prices: Prices) -> tuple[Money, Money]:
        profits = [line.profit(prices.last(key[:2])) for key, line in self.lines.items()]
        return sum(realised for realised, _ in profits), sum(unrealised for _, unrealised in profits)

    def _put_account(self, account: Account) -> None:
        self.account = account
        self.lines = {}
        self._forget_values()
        for stake in (*account.opening, *account.adjustments):
            self._line_to_change(stake.line_key).carry(stake)
        for stake in account.holdings:
            line = self._line_to_change(stake.line_key)
            line.holding, line.holding_price = line.holding + stake.quantity, stake.price
        for mismatch in account.mismatches:
            self._line_to_change(mismatch.line_key).disputed = (
                mismatch.broker_quantity - mismatch.book_quantity
            )
        for order in self.orders.values():
            self._line_to_change(order.line_key).count(order, 1)

    def _line_to_change(self, key: LineKey) -> Line:
        self._changed_lines.add(key)
        if key not in self.lines:
            self.lines[key] = Line(key)
        return self.lines[key]

    def _forget_values(self) -> None:
        self._values: dict[LineKey, Money] = {}
        self._unvalued: set[LineKey] = set()
        self._changed_lines = set(self.lines)
        self._total = 0
        self._valued_at = -1


def _are_twins(one: Ticket, other: Ticket) -> bool:
    """The type is left out, since the broker shows a stop that has fired as a limit order."""
    return replace(one, order_type=other.order_type, variety=other.variety) == other


def _keep_if(wanted: bool, index: dict[str, Order], order: Order) -> None:
    if wanted:
        index[order.order_id] = order
    else:
        index.pop(order.order_id, None)
