"""One read of an account at the broker, and what it changes in the book."""

import itertools
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from brokers.errors import BrokerError, ReadFailed
from brokers.interfaces import BrokerReader
from brokers.listings import is_unlisted
from brokers.model import Login, OrderReport, Position, Trade
from brokers.roster import Brokers
from gateway.book import transitions
from gateway.book.rows import Order, Row, Stake
from gateway.brokerage.holdings import despite_sales, sure_stakes
from gateway.brokerage.terms import BrokerTerms
from gateway.clock import Clock
from gateway.directory.directory import Directory
from gateway.errors import Unavailable
from gateway.gtt.follower import GttFollower
from gateway.kills.strikes import Strikes
from gateway.live.books import Change, LiveBook
from gateway.market.closing import has_closed
from gateway.market.quotes import Quotes
from gateway.reconcile import unread
from gateway.reconcile.crosscheck import Crosscheck, differences, net_by_line
from gateway.reconcile.keeper import Bookkeeper
from gateway.reconcile.unread import Sifted, sifted
from gateway.reference.naming import KITE
from gateway.risk.margin import MarginDesk
from gateway.settings import Settings

REPORTS_AT_ONCE = 500
TRADES_EVERY = 3
HOLDINGS_LIFE_MS = 300_000
# Any time this old makes the book stale.
LONG_AGO_MS = 1


@dataclass(frozen=True)
class SyncParts:
    brokers: Brokers
    keeper: Bookkeeper
    directory: Directory
    quotes: Quotes
    strikes: Strikes
    margins: MarginDesk
    settings: Settings
    clock: Clock
    terms: BrokerTerms

    def reader(self, login: Login) -> BrokerReader:
        return self.brokers[login.broker].reader

    def book_gap_seconds(self, client_id: str) -> float:
        try:
            return self.terms.of(client_id).abilities.book_gap_seconds
        except Unavailable:
            return 0


class AccountSync:
    """A read that fails raises `ReadFailed` and changes nothing, so it can never pass for a flat account.

    One with rows that cannot be read takes in the rest, which exits need, and then fails too.
    """

    def __init__(self, parts: SyncParts, book: LiveBook) -> None:
        # On the monotonic clock.
        self.orders_read_at = 0.0
        # When the last whole read began that would have confirmed the book, but for bad rows.
        self.partly_read_ms = 0
        self.gtts = GttFollower(parts, book)
        self._parts = parts
        self._book = book
        self._crosscheck = Crosscheck(round(parts.settings.mismatch_seconds * 1000))
        self._digests: dict[str, int] = {}
        self._digests_for = (0, "", 0)
        self._holdings_read_ms = 0
        self._whole_reads = itertools.count()

    async def read(self, login: Login, day: str, *, whole: bool) -> None:
        started_ms = self._parts.clock.now_ms()
        # Without it every position would be unlisted, and would stay so in the day's opening.
        if login.broker != KITE and login.broker not in self._parts.directory.instruments.masters.brokers:
            raise Unavailable("broker", f"the instrument master of {login.broker} is not loaded yet")
        positions = None
        if self._book.account.day != day:
            positions = await self._open_day(login, day)
            whole = True
        await self._read_orders(login, day)
        if whole:
            if self.gtts.is_owed:
                await self.gtts.read(login, partial(self._read_orders, login, day))
            await self._confirm_account(login, day, started_ms, positions)
            # An order that finds the funds unread asks for them itself.
            with suppress(ReadFailed):
                await self._parts.margins.keep_funds_fresh(login, self._book)
            # Trade numbers are evidence, not a fact that a decision needs.
            if next(self._whole_reads) % TRADES_EVERY == 0:
                with suppress(ReadFailed):
                    await self._read_trades(login)
        for doubt in self._book.account.bad_rows:
            if whole:
                self.partly_read_ms = started_ms
            message = (
                f"a row for {doubt.name} in the broker's {doubt.source} could not be read: {doubt.cause}"
            )
            raise ReadFailed(BrokerError("INVALID_ORDER", message))

    async def _open_day(self, login: Login, day: str) -> Sifted[Position] | None:
        """Gives the positions that it read, as a broker may allow only one such read a second."""
        book, parts = self._book, self._parts
        await parts.keeper.books.read(book)
        if book.account.day == day:
            return None
        shown = await self._shown_orders(login) if book.orders else set()
        if any(
            each.filled and each.day != day and each.broker_order_id in shown for each in book.orders.values()
        ):
            raise ReadFailed(
                BrokerError("INVALID_ORDER", "the broker still shows the last trading day's fills")
            )
        positions = await sifted(parts.reader(login).positions(login))
        account = unread.opened(book.client_id, day, positions, await self._holdings(login))

        def work_out() -> Change | None:
            kept: list[Row] = [account, *book.earmarks.of_day(day)]
            for order in book.orders.values():
                if order.is_gtt and order.day != day:
                    kept += [replace(order, day=day, requests_sent=0, modifies=0)] * order.is_open
                elif order.day == day or order.broker_order_id in shown:
                    kept.append(replace(order, day=day, lapsed=False))
                elif order.is_open:
                    kept.append(transitions.lapsed(order, parts.clock.now_ms()))
            return None if book.account.day == day else Change(kept, True, LONG_AGO_MS)

        await parts.keeper.change(book, "new_day", work_out)
        return positions

    async def _shown_orders(self, login: Login) -> set[str]:
        reports = await sifted(self._parts.reader(login).orders(login))
        return {each.broker_order_id for each in reports.rows} | {
            each.broker_order_id for each in reports.unread if each.broker_order_id
        }

    async def _read_orders(self, login: Login, day: str) -> None:
        book = self._book
        # A new master can give a name to a row that had none.
        if self._digests_for != (basis := (book.generation, day, self._parts.directory.edition)):
            self._digests, self._digests_for = {}, basis
        for order in book.unfinished.values():
            if order.requests:
                self._digests.pop(order.broker_order_id, None)
        generation, started_ms = book.generation, self._parts.clock.now_ms()
        read = await sifted(self._parts.reader(login).orders(login, set(self._digests.values())))
        reports, self.orders_read_at = read.rows, time.monotonic()
        # After the broker's answer, so that an order of another process is never taken for an outside one.
        await self._parts.keeper.books.read(book)
        if (generation, book.account.day) != (book.generation, day):
            raise ReadFailed(BrokerError("INVALID_ORDER", "the book was replaced during the read"))
        for start in range(0, len(reports), REPORTS_AT_ONCE):
            await self._apply(reports[start : start + REPORTS_AT_ONCE], day, started_ms)
        self._digests.update((report.broker_order_id, report.digest) for report in reports)

        def with_doubts() -> Change | None:
            account = unread.after_orders(book, read.unread)
            is_same_book = (generation, day) == (book.generation, account.day)
            return Change([account]) if is_same_book and account != book.account else None

        # After the rows, so that a doubt ends only once its order is in the book.
        if read.unread or book.account.unread:
            await self._parts.keeper.change(book, "broker", with_doubts)

    async def _apply(self, reports: Sequence[OrderReport], day: str, read_at_ms: int) -> None:
        book = self._book
        newly_rejected: list[Order] = []

        def work_out() -> Change:
            changed: dict[str, Order] = {}
            taken: set[str] = set()
            newly_rejected.clear()
            for report in reports:
                last_price = self._parts.quotes.last((report.ticket.exchange, report.ticket.symbol))
                before = changed.get(report.broker_order_id) or book.order_for(report)
                if before is None or (not before.broker_order_id and before.order_id in taken):
                    before = None
                    after = transitions.placed_outside(book.client_id, day, report, read_at_ms, last_price)
                    self.gtts.is_prompted |= book.line(after.line_key).flow(report.ticket.side).in_gtts > 0
                else:
                    after = transitions.reported(before, report, read_at_ms, last_price)
                taken.add(after.order_id)
                if after != before:
                    changed[report.broker_order_id] = after
                    if before and before.state == "working" and after.state == "rejected":
                        newly_rejected.append(after)
            return Change(list(changed.values()))

        await self._parts.keeper.change(book, "broker", work_out)
        for order in newly_rejected:
            if order.origin == "agent":
                self._parts.strikes.add(order.key_id, "rejections")

    async def _confirm_account(
        self, login: Login, day: str, started_ms: int, positions: Sifted[Position] | None
    ) -> None:
        book, parts = self._book, self._parts
        generation = book.generation
        positions = positions or await sifted(parts.reader(login).positions(login))
        as_read = net_by_line(positions.rows)
        if differences(book, unread.positions_or_last_known(book, as_read, positions.keys)):
            await self._read_orders(login, day)
        holdings = await self._holdings_if_due(login, started_ms)
        at_broker = unread.positions_or_last_known(book, as_read, positions.keys)
        mismatches = self._crosscheck.judge(book, at_broker, started_ms)
        held = {key for key, net in at_broker.items() if net and key[:2] not in parts.directory.instruments}
        # Their size may be in contracts, and so a hundredth of the truth.
        resting = {each.line_key for each in book.unfinished.values() if is_unlisted(each.ticket.symbol)}
        unmapped = tuple(sorted(held | resting))
        judged = book.account

        def work_out() -> Change | None:
            if (generation, judged) != (book.generation, book.account):
                return None
            account = replace(judged, mismatches=mismatches, unmapped=unmapped, dead_login="")
            account = unread.after_positions(account, positions)
            account = unread.after_holdings(account, holdings) if holdings else account
            rows: list[Row] = [] if account == judged else [account]
            if account.unread:
                return Change(rows)
            return Change([*rows, *self._never_placed(started_ms)], synced_at_ms=started_ms)

        await parts.keeper.change(book, "broker", work_out)

    def _never_placed(self, read_at_ms: int) -> list[Order]:
        """While the market is open, absence from the broker's book proves nothing."""
        before_ms = read_at_ms - round(self._parts.settings.unknown_wait_seconds * 1000)
        waited = (order for order in self._book.unknown() if order.unknown_since_ms < before_ms)
        return [
            transitions.given_up(order)
            for order in waited
            if not (order.lapsed or order.is_gtt) and has_closed(self._parts.directory, order, before_ms)
        ]

    async def _holdings_if_due(self, login: Login, now_ms: int) -> Sifted[Stake] | None:
        book = self._book
        is_in_doubt = any(each.source == "holdings" for each in book.account.unread)
        if now_ms - self._holdings_read_ms <= HOLDINGS_LIFE_MS and not is_in_doubt:
            return None
        read = await self._holdings(login)
        stakes = unread.holdings_or_last_known(book.account, read)
        if not self._parts.brokers[login.broker].adaptor.abilities.states_opening_holdings:
            stakes = despite_sales(stakes, book)
        return Sifted(stakes, read.unread)

    async def _holdings(self, login: Login) -> Sifted[Stake]:
        holdings = await sifted(self._parts.reader(login).holdings(login))
        self._holdings_read_ms = self._parts.clock.now_ms()
        return Sifted(sure_stakes(holdings.rows), holdings.unread)

    async def _read_trades(self, login: Login) -> None:
        book = self._book
        if not book.untraded:
            return
        by_order: defaultdict[str, list[Trade]] = defaultdict(list)
        untraded = (book.orders[order_id] for order_id in book.untraded)
        filled = {order.broker_order_id: order.ticket.exchange for order in untraded}
        for trade in await self._parts.reader(login).trades(login, filled):
            by_order[trade.broker_order_id].append(trade)
        new_trades: dict[str, list[Trade]] = {}

        def work_out() -> Change:
            rows = []
            for order in (book.orders[order_id] for order_id in book.untraded):
                trades = by_order[order.broker_order_id]
                if (traded := sum(trade.quantity for trade in trades)) > order.traded:
                    new_trades[order.order_id] = trades
                    rows.append(replace(order, traded=traded))
            return Change(rows)

        await self._parts.keeper.change(book, "trades", work_out, new_trades)
