"""What the book makes of a broker's rows that could not be read.

Each stops new risk. It withholds exits only where the book cannot know the position without it: for an order
that the book has never seen, and for a position or holding that has been unreadable since the day's opening.
"""

from collections.abc import Awaitable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from msgspec.structs import replace

from brokers.model import InstrumentKey, Position
from brokers.sieve import PartlyRead, Unread
from gateway.book.book import Book
from gateway.book.rows import Account, Doubt, DoubtSource, LineKey, Stake

Row = TypeVar("Row")


@dataclass(frozen=True)
class Sifted(Generic[Row]):
    rows: Sequence[Row]
    unread: Sequence[Unread] = ()

    @property
    def keys(self) -> set[InstrumentKey]:
        return {key for each in self.unread for key in each.keys}


async def sifted(read: Awaitable[list[Row]]) -> Sifted[Row]:
    try:
        return Sifted(await read)
    except PartlyRead as partly:
        return Sifted(partly.rows, partly.unread)


def opened(client_id: str, day: str, positions: Sifted[Position], holdings: Sifted[Stake]) -> Account:
    account = Account(client_id, day, _overnight(positions.rows), tuple(holdings.rows))
    # Until the day's orders are read, any of these may have been closed already, or have its exit resting.
    if carried := {each.line_key[:2] for each in (*account.opening, *account.holdings)}:
        account = replace(account, unread=(Doubt("orders", "", "not read yet", tuple(sorted(carried))),))
    account = _doubting(account, "positions", ((each, each.keys) for each in positions.unread))
    return _doubting(account, "holdings", ((each, each.keys) for each in holdings.unread))


def after_orders(book: Book, unread: Sequence[Unread]) -> Account:
    """An order that the book knows keeps its reservation, which covers whatever it may have filled."""
    known = (
        {each.broker_order_id for each in book.orders.values() if not each.is_gtt} - {""} if unread else ()
    )
    doubts = ((each, () if each.broker_order_id in known else each.keys) for each in unread)
    return _doubting(book.account, "orders", doubts)


def after_positions(account: Account, positions: Sifted[Position]) -> Account:
    """A row that can at last be read gives the opening position that the book has lacked."""
    if found := _withheld(account, "positions") - positions.keys:
        kept = (each for each in account.opening if each.line_key[:2] not in found)
        added = _overnight(each for each in positions.rows if (each.exchange, each.symbol) in found)
        account = replace(account, opening=(*kept, *added))
    return _still_doubting(account, "positions", positions.unread)


def after_holdings(account: Account, holdings: Sifted[Stake]) -> Account:
    return _still_doubting(replace(account, holdings=tuple(holdings.rows)), "holdings", holdings.unread)


def holdings_or_last_known(account: Account, holdings: Sifted[Stake]) -> tuple[Stake, ...]:
    keys = holdings.keys
    read = (each for each in holdings.rows if each.line_key[:2] not in keys)
    return (*read, *(each for each in account.holdings if each.line_key[:2] in keys))


def positions_or_last_known(
    book: Book, at_broker: Mapping[LineKey, int], keys: set[InstrumentKey]
) -> Mapping[LineKey, int]:
    """A row that was not read neither starts a mismatch nor ends one."""
    if not keys:
        return at_broker
    last_known = {key: line.net + line.disputed for key, line in book.lines.items() if key[:2] in keys}
    return {**last_known, **at_broker}


def _overnight(positions: Iterable[Position]) -> tuple[Stake, ...]:
    return tuple(
        Stake((each.exchange, each.symbol, each.product), each.overnight_quantity, each.close_price)
        for each in positions
        if each.overnight_quantity
    )


def _withheld(account: Account, source: DoubtSource) -> set[InstrumentKey]:
    return {key for each in account.unread if each.source == source for key in each.withholds}


def _still_doubting(account: Account, source: DoubtSource, unread: Sequence[Unread]) -> Account:
    withheld = _withheld(account, source)
    return _doubting(account, source, ((each, withheld.intersection(each.keys)) for each in unread))


def _doubting(
    account: Account, source: DoubtSource, rows: Iterable[tuple[Unread, Iterable[InstrumentKey]]]
) -> Account:
    """One doubt for each name, however many rows bear it."""
    by_name: dict[str, Doubt] = {}
    for row, keys in rows:
        earlier = by_name.get(row.name) or Doubt(source, row.name, row.cause)
        by_name[row.name] = replace(earlier, withholds=tuple(sorted({*earlier.withholds, *keys})))
    doubts = [*(each for each in account.unread if each.source != source), *by_name.values()]
    return replace(account, unread=tuple(sorted(doubts, key=lambda each: (each.source, each.name))))
