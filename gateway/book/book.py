"""One client's rows, with the sums and indexes that keep a decision's cost apart from the day's size."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from brokers.model import OrderReport, Ticket
from brokers.money import Money
from gateway.book.earmarks import Earmarks
from gateway.book.funds import FreeFunds
from gateway.book.line import Line
from gateway.book.resting import Resting
from gateway.book.rows import OPEN_STATES, Account, Earmark, LineKey, Order, Row
from gateway.book.valuation import Valuation
from gateway.book.worth import Marks

TWIN_GUARD_MS = 60_000
DUPLICATE_MS = 5_000
# An agent that has waited this long for its answer may have given up and retried.
SLOW_ANSWER_MS = 1_000


class Book:
    def __init__(self, client_id: str) -> None:
        self.client_id = client_id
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
        # Those that are GTTs, live or ended.
        self.gtts: dict[str, Order] = {}
        self.lines: dict[LineKey, Line] = {}
        self._by_broker_id: dict[str, str] = {}
        self._by_tag: dict[str, str] = {}
        self.valuation = Valuation(self.lines)
        self.resting = Resting()
        self.funds = FreeFunds()
        self.earmarks = Earmarks()
        self.requests_sent = 0
        # By API key.
        self.budget_used: Counter[str] = Counter()
        # Pehra's newest orders as first seen, reaching back `DUPLICATE_MS` from the last of them.
        self._newest: list[Order] = []
        self._newest_ms = 0

    def put(self, row: Row) -> None:
        if not isinstance(row, Order):
            if isinstance(row, Account):
                self._put_account(row)
            else:
                self._put_earmark(row)
            return
        earlier = self.orders.pop(row.order_id, None)
        self.requests_sent += _requests_today(row) - (_requests_today(earlier) if earlier else 0)
        # Most changes, such as an acknowledgement, leave every sum as it was.
        if is_reweighed := earlier is None or _weight(earlier) != _weight(row):
            if earlier:
                self._count(earlier, -1)
            self._count(row, 1)
        # An approved order keeps its ID when it is tried again.
        is_new = earlier is None or earlier.created_at_ms != row.created_at_ms
        self.funds.note(None if is_new else earlier, row, is_reweighed=is_reweighed)
        if is_new and row.origin != "outside":
            self._note_new(row)
        self.orders[row.order_id] = row
        _keep_if((row.is_open and not row.lapsed) or bool(row.requests), self.unfinished, row)
        _keep_if(row.awaits_reply or row.state == "unknown" or row.found_at_ms > 0, self.doubtful, row)
        if row.is_gtt:
            # The broker's order book never shows it, and its ID is of another series.
            self.gtts[row.order_id] = row
            return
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

    @contextmanager
    def supposing(self, mark: Earmark) -> Iterator[None]:
        """The caller must not wait for anything meanwhile."""
        earlier = self.earmarks.rows.get(mark.id)
        self._put_earmark(mark)
        try:
            yield
        finally:
            self._put_earmark(earlier or replace(mark, state="void"))
            if earlier is None:
                self.earmarks.forget(mark.id)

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

    def doubtful_twins(self, ticket: Ticket, now_ms: int, *, at_market: bool = False) -> int:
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
            twins += in_doubt and are_twins(order.ticket, ticket, at_market and order.at_market)
        return twins

    def recent_twin(
        self, ticket: Ticket, now_ms: int, *, at_market: bool = False, for_exit: bool = False
    ) -> str | None:
        """The ID of an identical order that was just made, and that the broker took or may have taken.

        An exit may be tried again at once if the last try ended without closing anything.
        """
        for order in reversed(self._newest):
            row = self.orders[order.order_id]
            if (
                now_ms - order.created_at_ms <= DUPLICATE_MS
                and are_twins(order.ticket, ticket, at_market and order.at_market)
                and row.state not in ("rejected", "not_sent")
                and (not for_exit or row.is_open or row.filled)
            ):
                return order.order_id
        return None

    def valued(self, marks: Marks) -> Valuation:
        return self.valuation.refresh(marks)

    def exposure(self, marks: Marks) -> Money | None:
        """None if a position cannot be valued."""
        return self.valued(marks).exposure

    def profit(self, marks: Marks) -> tuple[Money, Money]:
        profits = [line.profit(marks.last(key[:2])) for key, line in self.lines.items()]
        return sum(realised for realised, _ in profits), sum(unrealised for _, unrealised in profits)

    def _count(self, order: Order, sign: int) -> None:
        self._line_to_change(order.line_key).count(order, sign)
        self.resting.count(order, sign)
        self.budget_used[order.key_id] += sign * order.budget_used
        if order.part:
            whole_id = order.part.whole_id
            self._count_earmark(whole_id, -1)
            self.earmarks.count(whole_id, order, sign)
            self._count_earmark(whole_id, 1)

    def _put_earmark(self, mark: Earmark) -> None:
        self._count_earmark(mark.id, -1)
        self.earmarks.put(mark)
        self._count_earmark(mark.id, 1)

    def _count_earmark(self, mark_id: str, sign: int) -> None:
        if mark := self.earmarks.standing.get(mark_id):
            self.funds.earmarked += sign * self.earmarks.margin(mark)
            self.budget_used[mark.key_id] += sign * self.earmarks.budget(mark)
            self._show_on_lines(mark, stands=sign > 0)

    def _show_on_lines(self, mark: Earmark, *, stands: bool) -> None:
        for leg in mark.legs:
            left = self.earmarks.undrawn(mark, leg) if stands else None
            self._line_to_change(leg.line_key).earmark(mark.id, left)

    def _note_new(self, order: Order) -> None:
        self._newest_ms = max(self._newest_ms, order.created_at_ms)
        oldest_ms = self._newest_ms - DUPLICATE_MS
        if order.created_at_ms >= oldest_ms:
            self._newest.append(order)
        while self._newest and self._newest[0].created_at_ms < oldest_ms:
            del self._newest[0]

    def _put_account(self, account: Account) -> None:
        self.account = account
        self.lines = {}
        self.valuation = Valuation(self.lines)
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
        for mark in self.earmarks.standing.values():
            self._show_on_lines(mark, stands=True)

    def _line_to_change(self, key: LineKey) -> Line:
        self.valuation.changed_lines.add(key)
        if key not in self.lines:
            self.lines[key] = Line(key)
        return self.lines[key]


def _weight(order: Order) -> tuple[object, ...]:
    """All that a line, a budget or the resting prices take from an order."""
    asked = [(request.ticket, request.worst_price) for request in order.requests if request.ticket]
    return (
        order.ticket,
        order.worst_price,
        order.state in OPEN_STATES,
        order.filled,
        order.filled_value,
        order.lapsed,
        order.is_exit,
        order.key_id,
        order.state == "unknown",
        asked,
    )


def _requests_today(order: Order) -> int:
    return 0 if order.lapsed else order.requests_sent


def are_twins(one: Ticket, other: Ticket, at_market: bool) -> bool:
    """The type is left out, since the broker shows a stop that has fired as a limit order."""
    if one.quantity != other.quantity or one.symbol != other.symbol or one.is_gtt != other.is_gtt:
        return False
    price = other.price if at_market else one.price
    return replace(one, order_type=other.order_type, variety=other.variety, price=price) == other


def _keep_if(wanted: bool, index: dict[str, Order], order: Order) -> None:
    if wanted:
        index[order.order_id] = order
    else:
        index.pop(order.order_id, None)
