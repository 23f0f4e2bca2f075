"""Whether an order is an exit. The book decides; the caller has no say."""

from collections.abc import Container, Mapping, Sequence

from brokers.model import InstrumentKey, Side
from gateway.book.book import Book
from gateway.book.line import Line
from gateway.book.rows import Account, Order
from gateway.book.worth import Leg
from gateway.market.instruments import Instrument

Instruments = Mapping[InstrumentKey, Instrument]


def only_closes(after: Line, side: Side) -> bool:
    """`after` counts the order among its open ones. All of them together must fit in the position."""
    return 0 < after.flow(side).open <= after.closable(side)


def strips_hedge(book: Book, after: Line, side: Side, instruments: Instruments) -> bool:
    """Whether closing this much leaves an open-ended loss on the underlying that the position was covering."""
    instrument = instruments.get(after.key[:2])
    return instrument is not None and uncovers_a_leg(
        [(instrument, after), *other_legs(book, after, instruments)], side
    )


def is_in_doubt(
    account: Account, instrument: Instrument, side: Side, instruments: Instruments, *, minds_hedges: bool
) -> bool:
    """Whether a row that could not be read might be this position, or one that it hedges."""
    withheld = account.withheld
    if (instrument.exchange, instrument.symbol) in withheld:
        return True
    if not minds_hedges or (side == "BUY" and instrument.is_option):
        return False
    return any(
        other.underlying == instrument.underlying and not other.kind == instrument.kind == "equity"
        for key in withheld
        if (other := instruments.get(key))
    )


def uncovers_a_leg(legs: Sequence[Leg], side: Side) -> bool:
    """The first of the underlying's `legs` is the one being closed."""
    live = [(each, line) for each, line in legs if each and (line.is_active or line.holding)]
    closed = legs[0][0]
    if (
        closed is None
        or (side == "BUY" and closed.is_option)
        or all(each.kind == "equity" for each, _ in live)
    ):
        return False
    cover = _cover_for_rise if side == "SELL" and closed.kind != "put" else _cover_for_fall
    return sum(cover(each, line) for each, line in live) < 0


def with_gtts_writing(book: Book, legs: Sequence[Leg]) -> list[Leg]:
    """A GTT that would write an option cannot be judged when it fires, so it keeps its hedge as an open order does."""
    writing = {
        gtt.order_id
        for gtt in book.gtts.values()
        if gtt.ticket.side == "SELL" and not gtt.is_exit and gtt.origin != "outside"
    }
    return [
        legs[0],
        *(
            (each, line.with_gtts_fired(writing) if each and each.is_option else line)
            for each, line in legs[1:]
        ),
    ]


def with_gtts_fired(book: Book, gtt: Order, legs: Sequence[Leg]) -> list[Leg]:
    """A new GTT has to fit beside the open orders and the other GTTs, although no ordinary order has to.

    One that is already an exit has to fit, at its new size, only beside the others that are.
    """
    fired = [(each, line.with_gtts_fired()) for each, line in legs]
    if gtt.is_exit:
        beside = sum(each.reserved[0] for each in exit_gtts_beside(book, gtt))
        fired[0][1].flow(gtt.ticket.side).open = beside + gtt.latest_ticket.quantity
    return fired


def exit_gtts_beside(book: Book, gtt: Order) -> list[Order]:
    return [
        each
        for each in book.gtts.values()
        if each.is_exit
        and each.is_open
        and each.order_id != gtt.order_id
        and (each.line_key, each.ticket.side) == (gtt.line_key, gtt.ticket.side)
    ]


def other_legs(book: Book, line: Line, instruments: Instruments) -> list[tuple[Instrument, Line]]:
    """The client's other positions and open orders on the same underlying."""
    underlying = instruments[line.key[:2]].underlying
    return [
        (instrument, other)
        for key, other in book.lines.items()
        if key != line.key
        and (other.is_active or other.holding)
        and (instrument := instruments.get(key[:2]))
        and instrument.underlying == underlying
    ]


def protective_exits(book: Book, cancellable: Container[str], instruments: Instruments) -> set[str]:
    """The open orders that together only close positions, once the rest of `cancellable` are gone.

    A position goes first to stops, then to orders that will stay anyway, then to the oldest. GTTs come
    last of all, so that one never costs another exit its place.
    """
    after = Book(book.client_id)
    after.lines = {key: line.copy() for key, line in book.lines.items()}
    closing = []
    for order in book.unfinished.values():
        line = after.line(order.line_key)
        if may_close := line.closable(order.ticket.side):
            closing.append(order)
        if not order.is_gtt and (may_close or order.order_id in cancellable):
            line.flow(order.ticket.side).open -= order.reserved[0]

    def rank(order: Order) -> tuple[bool, bool, bool, int]:
        return (
            order.is_gtt,
            not order.ticket.trigger_price,
            order.order_id in cancellable,
            order.created_at_ms,
        )

    kept = set()
    for order in sorted(closing, key=rank):
        line, side = after.line(order.line_key), order.ticket.side
        line.flow(side).open += order.reserved[0]
        # A square-off sees to the order of its legs itself.
        if only_closes(line, side) and (
            order.origin == "square_off" or not strips_hedge(after, line, side, instruments)
        ):
            kept.add(order.order_id)
        elif order.order_id in cancellable:
            line.flow(side).open -= order.reserved[0]
    return kept


def _cover_for_rise(instrument: Instrument, line: Line) -> int:
    """Units that gain without end as the underlying rises, if every open sell fills."""
    return 0 if instrument.kind == "put" else line.held - line.sells.open


def _cover_for_fall(instrument: Instrument, line: Line) -> int:
    if instrument.kind == "call":
        return 0
    if instrument.kind == "put":
        return line.held - line.sells.open
    # Shares owned outright cannot lose more than was paid, so they need no cover.
    return -(line.position + line.buys.open)
