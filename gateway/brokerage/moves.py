"""Sees that a client leaves nothing behind when it moves to another account."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from sqlalchemy import Connection, delete, update

from gateway.book.book import Book
from gateway.book.rows import Account
from gateway.directory.directory import AGE_SECONDS_MAX, POLL_SECONDS
from gateway.directory.people import BrokerSession
from gateway.directory.tables import broker_logins
from gateway.errors import Unavailable
from gateway.headroom.standing import session_state
from gateway.journal.records import Origin
from gateway.live.books import Change, LiveBook
from gateway.live.link import TIMEOUT_SECONDS
from gateway.refusals import CONFLICT, Refused

if TYPE_CHECKING:
    from gateway.wiring.core import Core


@asynccontextmanager
async def vacated(core: "Core", origin: Origin, client_id: str, reason: str) -> AsyncIterator[None]:
    """Inside it the client has no live login and an empty book, which will be read afresh."""
    book = await core.books.current(client_id)
    _require_empty(core, book)
    if session_state(core, client_id) == "live":
        if not await core.reconciler.confirm(book) and not book.account.dead_login:
            raise Unavailable("broker", "the present account could not be read, to see that it is empty")
        _require_empty(core, book)
    async with _login_paused(core, origin, client_id, reason):
        await core.books.read(book)
        _require_empty(core, book)
        if book.account.day:
            await core.desk.parts.keeper.change(book, "staff", lambda: Change([Account(client_id)]))
        yield


def end_login(connection: Connection, client_id: str, now_ms: int) -> None:
    """Within `vacated`, a live one can only be new, and orders may have passed with it."""
    ending = delete(broker_logins).where(broker_logins.c.client_id == client_id)
    for expires_ms in connection.scalars(ending.returning(broker_logins.c.expires_ms)):
        if expires_ms is None or expires_ms > now_ms:
            raise Refused(CONFLICT.because("Someone logged this account in at the same moment."))


def left_in(book: Book, today: str) -> str | None:
    if any(book.unknown()):
        return "orders whose outcome is unknown"
    if any(gtt.is_open for gtt in book.gtts.values()):
        return "GTTs"
    if book.account.day != today:
        # Of an earlier day's orders, only those placed after its close can still trade.
        is_waiting = any(order.ticket.variety == "amo" for order in book.unfinished.values())
        return "after-market orders" if is_waiting else None
    if book.account.unread:
        return "rows that cannot be read"
    if book.unfinished:
        return "open orders"
    if any(line.buys.filled or line.sells.filled or line.disputed for line in book.lines.values()):
        return "positions or fills today"
    return "holdings" if book.account.holdings else None


def _require_empty(core: "Core", book: LiveBook) -> None:
    if left := left_in(book, core.directory.instruments.today):
        raise Refused(
            CONFLICT.because(
                f"{book.client_id} has {left} in its present account. Move it on a later trading day, "
                "before that day's login, or add the new account as a new client."
            )
        )


@asynccontextmanager
async def _login_paused(core: "Core", origin: Origin, client_id: str, reason: str) -> AsyncIterator[None]:
    """Or an order could pass between the look at the book and the move."""
    session = core.directory.session_of(client_id, core.clock.now_ms())
    if session is None:
        yield
        return
    await _set_expiry(core, origin, reason, session, core.clock.now_ms() - 60_000)
    try:
        # By then, whatever any process decided with that login is in the book.
        await asyncio.sleep(AGE_SECONDS_MAX + TIMEOUT_SECONDS if core.settings.redis_url else POLL_SECONDS)
        yield
    except (Refused, Unavailable):
        await _set_expiry(core, origin, reason, session, session.expires_ms)
        raise


async def _set_expiry(
    core: "Core", origin: Origin, reason: str, session: BrokerSession, expires_ms: int | None
) -> None:
    setting = update(broker_logins).where(broker_logins.c.id == session.id).values(expires_ms=expires_ms)
    await core.registrar.apply(
        "broker_session_changed",
        origin,
        reason,
        lambda connection: connection.execute(setting),
        client_id=session.login.client_id,
        session_id=session.id,
        after={"id": session.id, "expires_ms": expires_ms},
    )
