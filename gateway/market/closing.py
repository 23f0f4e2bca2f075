"""Whether an order's market is over for the day."""

from gateway.book.rows import Order
from gateway.directory.directory import Directory
from gateway.market.traits import traits_of


def has_closed(directory: Directory, order: Order, now_ms: int) -> bool:
    day, ticket = directory.today(), order.ticket
    instrument = directory.instruments.get((ticket.exchange, ticket.symbol))
    phases = directory.calendar.schedule(traits_of(instrument), day.date) if instrument else None
    return directory.market_ms(now_ms) >= (phases[-1].end_ms if phases else day.ends_ms)
