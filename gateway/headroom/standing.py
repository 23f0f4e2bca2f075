"""A client's book for someone who is only looking, and how far it can be trusted."""

import asyncio
from typing import TYPE_CHECKING, Literal, NamedTuple

from gateway.live.books import LiveBook
from ratelimit.window import count_taken

if TYPE_CHECKING:
    from gateway.wiring.core import Core

FIRST_READ_PAUSES = 5
PAUSE_SECONDS = 0.03

# A resting book is one that nobody is reading from the broker. An unread one is not today's.
Trust = Literal["current", "stale", "resting", "unread"]
SessionState = Literal["live", "refused", "expired", "none"]


class Standing(NamedTuple):
    book: LiveBook
    trust: Trust
    # The rate slots now taken on each exchange, by requests under the generic algo ID.
    window: dict[str, int]


async def standing_of(core: "Core", client_id: str, *, wake: bool) -> Standing:
    """Only `wake` counts as use of the account, so a screen that is left open lets an idle one go to rest."""
    book = core.books.of(client_id)
    reading = await core.books.read(book, is_call=wake)
    if wake and session_state(core, client_id) == "live" and not core.reconciler.is_fresh(book):
        await core.reconciler.refresh(book, wait=False)
        for _ in range(FIRST_READ_PAUSES):
            await asyncio.sleep(PAUSE_SECONDS)
            reading = await core.books.read(book)
            if core.reconciler.is_fresh(book):
                break
    venues = core.settings.generic_algo_ids
    window: dict[str, int] = {each: count_taken(reading.slots, each, for_cancel=True) for each in venues}
    return Standing(book, _trust_in(core, book), window)


def session_state(core: "Core", client_id: str) -> SessionState:
    session, book = (
        core.directory.session_of(client_id, core.clock.now_ms()),
        core.books.cached.get(client_id),
    )
    if session is None:
        return "expired" if client_id in core.directory.sessions else "none"
    return "refused" if book and book.account.dead_login == session.id else "live"


def _trust_in(core: "Core", book: LiveBook) -> Trust:
    if book.account.day != core.directory.instruments.today:
        return "unread"
    if session_state(core, book.client_id) != "live":
        return "stale"
    if not book.synced_at_ms:
        return "resting"
    return "current" if core.clock.now_ms() - book.synced_at_ms <= core.settings.book_age_ms else "stale"
