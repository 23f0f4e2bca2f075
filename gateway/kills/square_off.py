"""Staff close a client's positions: working orders are cancelled first, and hedges go last."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import ValidationError

from audit.writer import JournalWriter
from brokers.model import Side
from brokers.money import Money, format_money
from gateway.book import exits
from gateway.book.line import Line
from gateway.book.rows import LineKey
from gateway.clock import Clock
from gateway.directory.directory import Directory
from gateway.journal.access import needing_journal
from gateway.journal.records import Origin, staff_entry
from gateway.kills.sweeper import CANCELS_AT_ONCE_PER_CLIENT, cancel_of
from gateway.live.books import Books, LiveBook
from gateway.market.quotes import Quotes
from gateway.pipeline.answers import RATE_EXCEEDED, Answer
from gateway.pipeline.path import OrderPath
from gateway.pipeline.proposal import Proposal
from gateway.reconcile.reconciler import Reconciler
from gateway.sir.types import PlaceOrder, Sir

CONFIRM_SECONDS_MAX = 10.0
RATE_TRIES_MAX = 40
BPS_IN_WHOLE = 10_000


@dataclass
class Report:
    cancels: list[Answer] = field(default_factory=list)
    orders: list[Answer] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def protected_price(side: Side, last: Money, tick: Money, protection_bps: int) -> Money:
    """That far through the market, rounded towards it."""
    if side == "SELL":
        return max(-(-last * (BPS_IN_WHOLE - protection_bps) // (BPS_IN_WHOLE * tick)), 1) * tick
    return last * (BPS_IN_WHOLE + protection_bps) // (BPS_IN_WHOLE * tick) * tick


@dataclass(frozen=True)
class SquareOff:
    """Driven by the book alone, so running it again is safe, and reprices whatever did not fill."""

    path: OrderPath
    books: Books
    reconciler: Reconciler
    directory: Directory
    quotes: Quotes
    journal: JournalWriter
    clock: Clock

    async def run(self, origin: Origin, client_id: str, reason: str, protection_bps: int) -> Report:
        entry = staff_entry(
            "square_off", self.clock.now(), origin, reason, client_id=client_id, protection_bps=protection_bps
        )
        with needing_journal():
            await self.journal.write(entry)
        book, report = self.books.of(client_id), Report()
        await self.reconciler.refresh(book)
        working = [order for order in book.unfinished.values() if order.state == "working"]
        for start in range(0, len(working), CANCELS_AT_ONCE_PER_CLIENT):
            some = working[start : start + CANCELS_AT_ONCE_PER_CLIENT]
            report.cancels += await asyncio.gather(
                *(self._submit(origin, book, cancel_of(each)) for each in some)
            )
        await self._wait_for_end(book, report.cancels)

        tried: set[LineKey] = set()
        while lines := self._next_legs(book, tried):
            tried.update(line.key for line in lines)
            answers = [await self._close(origin, book, line, protection_bps, report) for line in lines]
            await self._wait_for_end(book, [answer for answer in answers if answer])
        return report

    def _next_legs(self, book: LiveBook, tried: set[LineKey]) -> list[Line]:
        left = [line for line in book.lines.values() if line.position]
        untried = [line for line in left if line.key not in tried]
        if safe := [line for line in untried if not self._is_hedge(book, line)]:
            return safe
        # Legs that hedge each other go together, unless one that they cover has failed to close.
        stuck = {self._underlying(line) for line in left if line.key in tried}
        return [line for line in untried if self._underlying(line) not in stuck]

    def _is_hedge(self, book: LiveBook, line: Line) -> bool:
        side, quantity = _closing(line)
        after = line.copy()
        after.flow(side).open += quantity
        return exits.strips_hedge(book, after, side, self.directory.instruments)

    def _underlying(self, line: Line) -> str:
        instrument = self.directory.instruments.get(line.key[:2])
        return instrument.underlying if instrument else line.key[1]

    async def _close(
        self, origin: Origin, book: LiveBook, line: Line, protection_bps: int, report: Report
    ) -> Answer | None:
        exchange, symbol, product = line.key
        side, quantity = _closing(book.line(line.key))
        instrument, last = (
            self.directory.instruments.get((exchange, symbol)),
            self.quotes.last((exchange, symbol)),
        )
        if quantity <= 0 or instrument is None or not last:
            cause = (
                "an order that is open or unknown already covers it"
                if quantity <= 0
                else "it has no known price or tick"
            )
            report.problems.append(f"{exchange}:{symbol} {product} was not closed: {cause}.")
            return None
        protection_bps = min(protection_bps, self.directory.clients[book.client_id].collar_bps)
        price = format_money(protected_price(side, last, instrument.tick, protection_bps))
        what = {
            "exchange": exchange,
            "symbol": symbol,
            "side": side,
            "quantity": quantity,
            "product": product,
        }
        try:
            sir = PlaceOrder.model_validate(
                {"op": "PLACE_ORDER", "args": what | {"order_type": "LIMIT", "limit_price": price}}
            )
        except ValidationError:
            report.problems.append(
                f"{exchange}:{symbol} {product} was not closed: Pehra cannot place such an order."
            )
            return None
        report.orders.append(await self._submit(origin, book, sir))
        return report.orders[-1]

    async def _submit(self, origin: Origin, book: LiveBook, sir: Sir) -> Answer:
        for _ in range(RATE_TRIES_MAX):
            answer = await self.path.submit(Proposal.of(origin, book.client_id, sir, square_off=True))
            if [reason.code for reason in answer.reasons] != [RATE_EXCEEDED]:
                break
            await asyncio.sleep(0.25)
        return answer

    async def _wait_for_end(self, book: LiveBook, answers: Sequence[Answer]) -> None:
        sent = [answer.order_id for answer in answers if answer.status in ("submitted", "unknown")]
        with suppress(TimeoutError):
            async with asyncio.timeout(CONFIRM_SECONDS_MAX):
                while any(order_id in book.unfinished for order_id in sent):
                    await asyncio.sleep(0.05)
                    await self.books.read(book, is_call=True)


def _closing(line: Line) -> tuple[Side, int]:
    position = line.position
    side: Side = "SELL" if position > 0 else "BUY"
    return side, min(abs(position), line.closable(side)) - line.flow(side).open
