"""Decides when one account is read from the broker."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

import structlog
from msgspec.structs import replace

from brokers.errors import ReadFailed
from brokers.model import OrderReport
from gateway.background import Background
from gateway.directory.people import BrokerSession
from gateway.errors import Unavailable
from gateway.live.books import Change, LiveBook
from gateway.reconcile.sync import AccountSync, SyncParts

PROMPT_GAP_SECONDS = 0.2
POLL_SECONDS = 1.0
# How long an account with nothing under way is left alone. Any change to it wakes it sooner.
DOZE_SECONDS = 15.0
DEAD_LOGIN_RETRY_SECONDS = 30.0
STREAM_RETRY_SECONDS_MAX = 30.0
# A request unconfirmed for longer than this is left to the usual reads.
EAGER_MS = 120_000
NEVER = float("inf")

log = structlog.get_logger()


class Lane:
    """Spreads the reads of many accounts out in time, so that they leave the processor to the orders."""

    def __init__(self, per_second: int) -> None:
        self._gap_seconds = 1 / per_second
        self._free_at = 0.0

    def book_turn(self) -> float:
        turn = max(time.monotonic(), self._free_at)
        self._free_at = turn + self._gap_seconds
        return turn


@dataclass(frozen=True)
class WatchParts:
    sync: SyncParts
    background: Background
    prompted: Lane
    periodic: Lane


class AccountWatch:
    """Pushed updates only prompt a read. They can be lost, late or out of order, and the read is none of those."""

    def __init__(self, parts: WatchParts, book: LiveBook) -> None:
        self.book = book
        self.failure: str | None = None
        # The last `partly_read_ms` that other processes were told of.
        self.shared_ms = 0
        self._parts = parts
        self._sync = AccountSync(parts.sync, book)
        self._wake = asyncio.Event()
        self._waiters: list[asyncio.Future[None]] = []
        self._order_waiters: list[asyncio.Future[None]] = []
        self._prompted = False
        self._streaming = False
        self._is_pausing = False
        # While it dozes, the book's edition and the login that it last saw.
        self._dozing_on: object = None
        self._read_at = self._whole_due_at = 0.0
        self._whole_turn = self._light_turn = NEVER
        self._listener: tuple[str, asyncio.Task[None]] | None = None
        self._listing: asyncio.Task[None] | None = None
        self._task = parts.background.spawn(self._run())

    @property
    def partly_read_ms(self) -> int:
        return self._sync.partly_read_ms

    @property
    def is_at_rest(self) -> bool:
        """No read is under way or wanted, and no request is unconfirmed."""
        return (
            self._is_pausing
            and not (self._wake.is_set() or self._prompted)
            and self._light_turn == self._whole_turn == NEVER
            and (self._listing is None or self._listing.done())
            and not self._has_requests()
        )

    def stop(self) -> None:
        self._task.cancel()
        if self._listing:
            self._listing.cancel()
        self._listen_with(None)
        _release(self._waiters)
        _release(self._order_waiters)

    def rouse_if_changed(self) -> bool:
        """False only if the account has no request under way and no unknown order, and is as it was."""
        if self._dozing_on is None:
            return True
        if has_changed := self._dozing_on != self._basis():
            self._wake.set()
        return has_changed

    def read_now(self) -> asyncio.Future[None]:
        """Done once a whole read has been tried."""
        self._waiters.append(asyncio.get_running_loop().create_future())
        self._wake.set()
        return self._waiters[-1]

    def read_orders_now(self) -> asyncio.Future[None]:
        """Done once a read of the orders that begins after this call has been tried."""
        self._order_waiters.append(asyncio.get_running_loop().create_future())
        self._wake.set()
        return self._order_waiters[-1]

    async def list_gtts_now(self) -> None:
        """Returns at once if the broker's limits leave no room for another read."""
        if self._sync.gtts.is_owed:
            await self.read_now()
        elif session := self._session():
            self._list_gtts_if_due(session, eagerly=True)
            if self._listing:
                await asyncio.wait([self._listing])

    def _list_gtts_if_due(self, session: BrokerSession, *, eagerly: bool = False) -> None:
        """Beside the other reads, since a list can take seconds."""
        if (self._listing is None or self._listing.done()) and self._sync.gtts.is_due(eagerly=eagerly):
            following = self._sync.gtts.follow(session.login, self._require_orders_read)
            self._listing = self._parts.background.spawn(following)

    async def _require_orders_read(self) -> None:
        asked_at = time.monotonic()
        await self.read_orders_now()
        if self.failure or self._sync.orders_read_at < asked_at:
            raise Unavailable("broker", "the account's orders could not be read")

    async def _run(self) -> None:
        while True:
            self._wake.clear()
            session = self._session()
            self._listen_with(session if session and session.id != self.book.account.dead_login else None)
            if session is None:
                _release(self._waiters)
                _release(self._order_waiters)
                await self._sleep(POLL_SECONDS)
                continue
            self._book_turns()
            self._list_gtts_if_due(session)
            now = time.monotonic()
            whole = bool(self._waiters) or now >= self._whole_turn
            if whole or self._order_waiters or now >= self._light_turn:
                # Waiting here, and not in the reader, lets all who ask meanwhile share the one read.
                free_at = self._sync.orders_read_at + self._parts.sync.book_gap_seconds(self.book.client_id)
                if now < free_at:
                    await asyncio.sleep(free_at - now)
                    continue
                waiting, self._order_waiters = self._order_waiters, []
                await self._read(session, whole=whole)
                _release(waiting)
            else:
                await self._pause(now)

    async def _pause(self, now: float) -> None:
        """Waking thousands of calm accounts every second would take much of a core."""
        self._dozing_on = self._basis() if self._is_calm() else None
        whole_at = self._whole_due_at if self._whole_turn == NEVER else self._whole_turn
        longest = DOZE_SECONDS if self._dozing_on else POLL_SECONDS
        self._is_pausing = True
        await self._sleep(min(longest, whole_at - now, self._light_turn - now))
        self._is_pausing, self._dozing_on = False, None

    async def _sleep(self, seconds: float) -> None:
        """A bare timer, since a time-out costs an exception and a kilobyte for each account."""
        timer = asyncio.get_running_loop().call_later(seconds, self._wake.set)
        try:
            await self._wake.wait()
        finally:
            timer.cancel()

    def _basis(self) -> object:
        return self.book.edition, self._parts.sync.directory.sessions.get(self.book.client_id)

    def _is_calm(self) -> bool:
        book = self.book
        if book.gtts or self._sync.gtts.is_on or any(book.unknown()) or self._needs_polling():
            return False
        return not self._has_requests()

    def _has_requests(self) -> bool:
        return any(order.requests for order in self.book.unfinished.values())

    def _session(self) -> BrokerSession | None:
        session = self._parts.sync.directory.session_of(self.book.client_id, self._parts.sync.clock.now_ms())
        is_refused = session and session.id == self.book.account.dead_login
        return None if is_refused and time.monotonic() - self._read_at < DEAD_LOGIN_RETRY_SECONDS else session

    def _book_turns(self) -> None:
        now = time.monotonic()
        if self._whole_turn == NEVER and now >= self._whole_due_at:
            self._whole_turn = self._parts.periodic.book_turn()
        if self._light_turn == NEVER and (
            self._prompted or (now - self._read_at >= POLL_SECONDS and self._needs_polling())
        ):
            self._light_turn = max(self._parts.prompted.book_turn(), self._read_at + PROMPT_GAP_SECONDS)

    def _needs_polling(self) -> bool:
        if not self._streaming:
            return any(not order.is_gtt for order in self.book.unfinished.values())
        since_ms = self._parts.sync.clock.now_ms() - EAGER_MS
        orders = (order for order in self.book.unfinished.values() if not order.is_gtt)
        requests = (request for order in orders for request in order.requests)
        return any(request.stage != "open" and request.at_ms > since_ms for request in requests)

    async def _read(self, session: BrokerSession, *, whole: bool) -> None:
        self._prompted, self._light_turn = False, NEVER
        parts = self._parts.sync
        failure = None
        try:
            await self._sync.read(session.login, parts.directory.instruments.today, whole=whole)
            parts.brokers.breaker_for(session.login).record_read(answered=True)
        except ReadFailed as error:
            failure = error.error.message
            await self._note_refusal(session, error)
        except Unavailable as error:
            failure = str(error)
        except Exception:
            failure = "an internal error"
            log.exception("account_read_crashed", client_id=self.book.client_id)
        if failure and failure != self.failure:
            log.warning("account_not_read", client_id=self.book.client_id, cause=failure)
        self.failure, self._read_at = failure, time.monotonic()
        if whole:
            pause = (
                min(POLL_SECONDS, parts.settings.reconcile_seconds)
                if failure
                else parts.settings.reconcile_seconds
            )
            self._whole_due_at, self._whole_turn = self._read_at + pause, NEVER
            _release(self._waiters)
        if failure:
            await asyncio.sleep(PROMPT_GAP_SECONDS)

    async def _note_refusal(self, session: BrokerSession, error: ReadFailed) -> None:
        # One account that stays unreadable must not open the breaker for every client.
        if error.was_answered or error.error.code == "NETWORK" or not self.failure:
            self._parts.sync.brokers.breaker_for(session.login).record_read(answered=error.was_answered)
        book = self.book
        if error.error.code == "SESSION_EXPIRED" and book.account.dead_login != session.id:
            with suppress(Unavailable):
                await self._parts.sync.keeper.change(
                    book, "login_refused", lambda: Change([replace(book.account, dead_login=session.id)])
                )

    def _listen_with(self, session: BrokerSession | None) -> None:
        if self._listener and self._listener[0] != (session and session.id):
            self._listener[1].cancel()
            self._listener, self._streaming = None, False
        if session and not self._listener:
            self._listener = session.id, self._parts.background.spawn(self._listen(session))

    async def _listen(self, session: BrokerSession) -> None:
        pause = POLL_SECONDS
        while True:
            try:
                broker = self._parts.sync.brokers[session.login.broker]
                if not broker.adaptor.abilities.pushes_updates:
                    return
                async for report in broker.reader.updates(session.login):
                    self._streaming, pause = True, POLL_SECONDS
                    if not self._prompted and (report is None or self._is_news(report)):
                        self._prompted = True
                        self._wake.set()
                    # Or each account would keep its last report.
                    del report
            except Exception as error:  # noqa: BLE001 - An adaptor may be anyone's, and polling takes over.
                log.warning("updates_failed", client_id=self.book.client_id, cause=type(error).__name__)
            self._streaming = False
            self._wake.set()
            await asyncio.sleep(pause)
            pause = min(pause * 2, STREAM_RETRY_SECONDS_MAX)

    def _is_news(self, report: OrderReport) -> bool:
        order = self.book.order_for(report)
        if order is None or report.filled > order.filled:
            return True
        if report.state in ("live", "changing"):
            return order.state not in ("pending", "working") or report.ticket != order.ticket
        return report.state != order.state


def _release(waiters: list[asyncio.Future[None]]) -> None:
    while waiters:
        if not (waiter := waiters.pop()).done():
            waiter.set_result(None)
