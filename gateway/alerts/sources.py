"""What each topic looks at. A process looks at the books that it owns, so together they see them all."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Container, Iterable, Iterator
from dataclasses import dataclass

from sqlalchemy import select

from gateway.alerts.attention import Findings, findings_in
from gateway.alerts.notices import Notice
from gateway.alerts.turns import Turns
from gateway.clients.tables import sign_offs
from gateway.errors import Unavailable
from gateway.gtt.guarding import outlasts_its_position
from gateway.headroom.usage import Usage, usage_of
from gateway.ids import digest_of
from gateway.live.books import LiveBook
from gateway.money import format_rupees
from gateway.reference.wants import reference_problems
from gateway.wiring.approvals import ApprovalsParts
from gateway.wiring.core import Core
from gateway.wiring.proof import ProofParts
from killswitch.switch import Kill

# Orders get their turn between one slice of the books and the next.
BOOKS_AT_ONCE = 25


@dataclass(frozen=True)
class Sources:
    core: Core
    proof: ProofParts
    approvals: ApprovalsParts
    database: Turns

    @property
    def events(self) -> dict[str, Callable[[Container[str]], Iterable[Notice]]]:
        return {"kill_engaged": self._engaged_kills, "kill_lifted": self._lifted_kills}

    @property
    def states(self) -> dict[str, Callable[[], Awaitable[Iterable[Notice]]]]:
        return {
            "unknown_order": self._unknown_orders,
            "position_mismatch": self._mismatches,
            "row_not_understood": self._rows,
            "gtt_outlasts_position": self._gtts,
            "approval_waiting": self._approvals,
            "sign_off_waiting": self._sign_offs,
            "limit_nearly_used": self._limits,
            "broker_login_expired": self._logins,
            "stale_file": self._files,
            "verification_failed": self._verification,
        }

    def _engaged_kills(self, known: Container[str]) -> Iterator[Notice]:
        """The database also has those that were lifted before any process looked."""
        for kill in (self.core.directory.stored_kills | self.core.switchboard.board.engaged).values():
            if kill.id not in known:
                text = f'{_named(kill)} was engaged by {kill.engaged_by}, who gave the reason "{kill.reason}"'
                yield Notice(kill.id, text, urgent=kill.scope == "global")

    def _lifted_kills(self, known: Container[str]) -> Iterator[Notice]:
        directory = self.core.directory
        for kill in (directory.stored_kills[each] for each in directory.lifted_kills if each not in known):
            yield Notice(kill.id, f"{_named(kill)} was lifted.", urgent=kill.scope == "global")

    async def _unknown_orders(self) -> list[Notice]:
        return [
            Notice(
                f"{order.order_id} {order.unknown_since_ms}",
                f"{order.client_id}: order {order.order_id} ({order.ticket.side} {order.ticket.quantity} "
                f"{order.ticket.symbol}, tag {order.tag}) may or may not be at the broker.",
            )
            async for found in self._findings()
            for order in found.unknown_orders
        ]

    async def _mismatches(self) -> list[Notice]:
        return [
            Notice(
                f"{client_id} {each.line_key}",
                f"{client_id}: {' '.join(each.line_key)} is {each.book_quantity} in the book, "
                f"and {each.broker_quantity} at the broker.",
            )
            async for found in self._findings()
            for client_id, each in found.mismatches
        ]

    async def _rows(self) -> list[Notice]:
        notices = []
        async for found in self._findings():
            for client_id, key in found.unmapped:
                text = f"{client_id}: {' '.join(key)} is in no known instrument, which stops new risk."
                notices.append(Notice(f"{client_id} {key}", text))
            for client_id, each in found.unread:
                stops = "new risk, and exits in it" if each.withholds else "new risk"
                row = f"{each.name} in the broker's {each.source}"
                text = f"{client_id}: {row} cannot be read, which stops {stops}: {each.cause}"
                notices.append(
                    Notice(f"{client_id} {each.source} {each.name}", text, urgent=bool(each.withholds))
                )
        return notices

    async def _gtts(self) -> list[Notice]:
        return [
            Notice(
                gtt.order_id,
                f"{book.client_id}: GTT {gtt.order_id} ({gtt.ticket.side} {gtt.ticket.quantity} "
                f"{gtt.ticket.symbol}) was vetted as an exit, and would now do more than close the position.",
            )
            async for books in self._books()
            for book in books
            for gtt in book.gtts.values()
            if outlasts_its_position(book, gtt)
        ]

    async def _logins(self) -> list[Notice]:
        """A new login is a new key, so its expiry is told however soon it comes."""
        directory, now_ms = self.core.directory, self.core.clock.now_ms()
        lacking = {client_id async for found in self._findings() for client_id in found.without_session}
        sessions, clients = directory.sessions, directory.clients
        lacking.update(name for name, each in sessions.items() if (each.expires_ms or now_ms + 1) <= now_ms)
        return [
            Notice(
                f"{name} {sessions[name].id if name in sessions else ''}",
                f"{name} has no working broker login.",
            )
            for name in lacking
            if name in clients and clients[name].status == "active"
        ]

    async def _limits(self) -> list[Notice]:
        percent = self.core.settings.alert_usage_percent
        return [
            Notice(f"{book.client_id} {book.account.day} {usage.name} {usage.limit}", _used(book, usage))
            async for books in self._books()
            for book in books
            if book.client_id in self.core.directory.clients
            for usage in usage_of(self.core, book)
            if usage.used and usage.used * 100 >= usage.limit * percent
        ]

    async def _approvals(self) -> list[Notice]:
        self.core.directory.require_fresh()
        return [
            Notice(held.id, f"{held.client_id}: approval {held.id} is waiting. {held.summary}")
            for held in await self.approvals.queue.waiting()
        ]

    async def _sign_offs(self) -> list[Notice]:
        is_open = (sign_offs.c.state == "pending") & (sign_offs.c.expires_ms > self.core.clock.now_ms())
        waiting = select(*sign_offs.c["id", "asked_by", "summary"]).where(is_open)
        return [
            Notice(row.id, f"{row.asked_by} asks for sign-off {row.id}: {row.summary}")
            for row in await self.database.run(lambda connection: connection.execute(waiting).all())
        ]

    async def _files(self) -> list[Notice]:
        catalogue, texts = self.core.directory.instruments, reference_problems(self.core)
        return [Notice(digest_of(f"{catalogue.today} {text}".encode()), text) for text in texts]

    async def _verification(self) -> list[Notice]:
        """A loss that staff have accepted is no news."""
        latest = self.proof.verifier.latest
        if latest is None or (bad := latest.first_bad) is None:
            return []
        return [Notice(f"{bad.writer} {bad.seq}", latest.summary, urgent=True)]

    async def _findings(self) -> AsyncIterator[Findings]:
        async for books in self._books():
            yield findings_in(books, self.core.reporter)

    async def _books(self) -> AsyncIterator[list[LiveBook]]:
        """While Redis is in doubt the books look empty, which must not pass for all being well."""
        if problem := self.core.redis.problem:
            raise Unavailable("redis", problem)
        books = self.core.reconciler.owned_books()
        for start in range(0, len(books), BOOKS_AT_ONCE):
            yield books[start : start + BOOKS_AT_ONCE]
            await asyncio.sleep(0)


def _named(kill: Kill) -> str:
    scope = "everything" if kill.scope == "global" else f"{kill.scope} {kill.target}"
    return f"Kill {kill.id} ({kill.mode}) on {scope}"


def _used(book: LiveBook, usage: Usage) -> str:
    used = usage.used or 0
    shown = (format_rupees(each) if usage.unit == "money" else f"{each}" for each in (used, usage.limit))
    return f"{book.client_id}: {usage.name} is at {' of '.join(shown)}."
