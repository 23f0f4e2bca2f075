"""What in the clients' books needs a person."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from gateway.book.rows import Doubt, LineKey, Mismatch, Order
from gateway.kills.progress import Reporter
from gateway.live.books import LiveBook


@dataclass(frozen=True)
class Findings:
    # Only those that have been unknown for too long.
    unknown_orders: list[Order] = field(default_factory=list)
    # Each with its client.
    mismatches: list[tuple[str, Mismatch]] = field(default_factory=list)
    unmapped: list[tuple[str, LineKey]] = field(default_factory=list)
    unread: list[tuple[str, Doubt]] = field(default_factory=list)
    without_session: list[str] = field(default_factory=list)


def findings_in(books: Iterable[LiveBook], reporter: Reporter) -> Findings:
    found = Findings()
    for book in books:
        found.unknown_orders.extend(order for order in book.unknown() if order.raised)
        found.mismatches.extend((book.client_id, each) for each in book.account.mismatches)
        found.unmapped.extend((book.client_id, key) for key in book.account.unmapped)
        found.unread.extend((book.client_id, each) for each in book.account.bad_rows)
        if reporter.session_problem(book):
            found.without_session.append(book.client_id)
    return found
