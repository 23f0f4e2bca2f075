"""A pass over every account in use, whichever process watches it."""

import asyncio
import heapq
from dataclasses import dataclass, field
from typing import NamedTuple

from brokers.money import Money
from gateway.alerts.attention import findings_in
from gateway.errors import Unavailable
from gateway.headroom.usage import Usage, usage_of
from gateway.live.books import LiveBook
from gateway.wiring.core import Core

NEAREST_SHOWN = 8
# Orders get their turn between one slice of the books and the next.
BOOKS_AT_ONCE = 50


class Near(NamedTuple):
    share: float
    client_id: str
    usage: Usage


@dataclass
class Accounts:
    in_use: int = 0
    open_orders: int = 0
    exposure: Money = 0
    # Those that lack a price, or have not been read today. Their exposure and use of limits are not known.
    not_valued: int = 0
    unknown_orders: int = 0
    # Those of them that Pehra has looked for in vain, and raised to staff.
    raised_orders: int = 0
    mismatches: int = 0
    without_login: list[str] = field(default_factory=list)
    # Each client's fullest limit.
    nearest: list[Near] = field(default_factory=list)


def life_ms(accounts: Accounts) -> int:
    """A longer pass is made less often, which keeps its share of the processor the same."""
    return 1_500 + 3 * accounts.in_use


async def survey_accounts(core: Core) -> Accounts:
    found, generation = Accounts(), core.redis.generation
    watched = await core.reconciler.watched_books()
    for start in range(0, len(watched), BOOKS_AT_ONCE):
        books = watched[start : start + BOOKS_AT_ONCE]
        _count_troubles(core, books, found)
        _value(core, books, found)
        await asyncio.sleep(0)
    # While Redis is in doubt the books look empty, which must not pass for all being well.
    if core.redis.problem or core.redis.generation != generation:
        raise Unavailable("redis", core.redis.problem or "its state was rebuilt meanwhile")
    return found


def _count_troubles(core: Core, books: list[LiveBook], found: Accounts) -> None:
    findings = findings_in(books, core.reporter)
    found.in_use += len(books)
    found.open_orders += sum(len(book.unfinished) for book in books)
    found.unknown_orders += sum(1 for book in books for _ in book.unknown())
    found.raised_orders += len(findings.unknown_orders)
    found.mismatches += len(findings.mismatches) + len(findings.unmapped) + len(findings.unread)
    found.without_login += findings.without_session


def _value(core: Core, books: list[LiveBook], found: Accounts) -> None:
    for book in books:
        exposure = book.exposure(core.marks)
        if exposure is None or book.account.day != core.directory.instruments.today:
            found.not_valued += 1
            continue
        found.exposure += exposure
        uses = [
            Near(each.used / max(each.limit, 1), book.client_id, each)
            for each in usage_of(core, book)
            if each.used
        ]
        found.nearest += heapq.nlargest(1, uses)
    found.nearest = heapq.nlargest(NEAREST_SHOWN, found.nearest)
