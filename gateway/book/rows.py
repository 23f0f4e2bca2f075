"""The book's rows. The journal stores them as they are, so a field may be added but never changed."""

from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from brokers.errors import BrokerError
from brokers.model import Exchange, InstrumentKey, Op, Ticket
from brokers.money import Money

State: TypeAlias = Literal[
    "pending", "unknown", "working", "filled", "cancelled", "rejected", "not_sent", "triggered"
]
LineKey: TypeAlias = tuple[Exchange, str, str]
DoubtSource: TypeAlias = Literal["orders", "positions", "holdings"]

OPEN_STATES = frozenset({"pending", "unknown", "working"})


class Request(Struct, frozen=True, omit_defaults=True, gc=False):
    """An allowed place, modify or cancel whose effect is not yet certain. Its ID is its decision's."""

    id: str
    op: Op
    key_digest: str
    # When it was decided, and from then on when it was answered.
    at_ms: int
    # On Redis's clock. The gate is shut to it afterwards.
    deadline_ms: int
    stage: Literal["open", "accepted", "unknown"] = "open"
    # What a modify asks for.
    ticket: Ticket | None = None
    worst_price: Money = 0
    # The registered algo in whose rate window it counts. Empty for the generic flow.
    flow: str = ""


class Part(Struct, frozen=True, array_like=True, gc=False):
    """The leg of a vetted strategy that an order belongs to."""

    whole_id: str
    leg: int = 0


class Order(Struct, frozen=True, omit_defaults=True, gc=False, tag="order"):
    order_id: str
    client_id: str
    day: str
    ticket: Ticket
    # The most that one unit can add to exposure, or 0 if no price was known.
    worst_price: Money
    state: State
    created_at_ms: int
    tag: str = ""
    algo_id: str = ""
    key_id: str = ""
    origin: Literal["agent", "outside", "square_off", "gtt"] = "agent"
    broker_order_id: str = ""
    exchange_order_id: str = ""
    filled: int = 0
    filled_value: Money = 0
    # How much of the fill has its trade numbers in the journal.
    traded: int = 0
    requests: tuple[Request, ...] = ()
    requests_sent: int = 0
    modifies: int = 0
    # Asked for at the market, so its price is Pehra's and not the caller's.
    at_market: bool = False
    # What was set against the client's free funds for it.
    margin: Money = 0
    error: BrokerError | None = None
    unknown_since_ms: int = 0
    found_at_ms: int = 0
    raised: bool = False
    # Its day ended with no final state seen. Any fill is in the next day's opening position.
    lapsed: bool = False
    swept_by: str = ""
    # The broker's time of the terms in `ticket`, and the terms that they replaced within that same time.
    updated_at: str = ""
    superseded: tuple[tuple[int, Money, Money], ...] = ()
    generation: int = 0
    version: int = 0
    # Each of its versions was an exit when it was decided, so it uses none of its key's budget.
    is_exit: bool = False
    # The caller's own label, which a Kite program gives as its `tag`. The broker gets `tag` instead.
    strategy_id: str = ""
    part: Part | None = None
    # The order that a GTT became.
    fired: str = ""
    # An exit sent so near the close, or after it, that the broker might queue it for the next session.
    may_queue: bool = False

    @property
    def is_gtt(self) -> bool:
        return self.ticket.variety == "gtt"

    @property
    def is_being_cancelled(self) -> bool:
        return any(request.op == "CANCEL_ORDER" and request.stage != "unknown" for request in self.requests)

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STATES

    @property
    def awaits_reply(self) -> bool:
        """Its sender has no answer yet, even if the broker's book already shows it."""
        return any(request.op == "PLACE_ORDER" and request.stage == "open" for request in self.requests)

    @property
    def line_key(self) -> LineKey:
        return self.ticket.exchange, self.ticket.symbol, self.ticket.product

    @property
    def reserved(self) -> tuple[int, Money]:
        """The quantity that may still fill, and its worst price.

        Part can fill before a modify and the rest after it, so each is the worst of any version.
        """
        if self.state not in OPEN_STATES or self.lapsed:
            return 0, 0
        quantity, price = self.ticket.quantity, self.worst_price
        for request in self.requests:
            if request.ticket:
                quantity, price = max(quantity, request.ticket.quantity), max(price, request.worst_price)
        return max(quantity - self.filled, 0), price

    @property
    def budget_used(self) -> Money:
        if self.is_exit or self.lapsed:
            return 0
        quantity, price = self.reserved
        return self.filled_value + quantity * price

    @property
    def latest_ticket(self) -> Ticket:
        """The terms last asked for, confirmed or not."""
        return next((request.ticket for request in reversed(self.requests) if request.ticket), self.ticket)

    def request(self, request_id: str) -> Request | None:
        return next((request for request in self.requests if request.id == request_id), None)


class Stake(Struct, frozen=True):
    """A quantity that no order of today's explains. Short is negative."""

    line_key: LineKey
    quantity: int
    price: Money


class Mismatch(Struct, frozen=True):
    line_key: LineKey
    book_quantity: int
    broker_quantity: int
    since_ms: int


class Doubt(Struct, frozen=True):
    """A row at the broker that cannot be read."""

    source: DoubtSource
    # The broker's own, for its instrument. Empty while the day's orders have yet to be read at all.
    name: str
    cause: str
    # Where the book cannot know the position without it.
    withholds: tuple[InstrumentKey, ...] = ()


class Account(Struct, frozen=True, omit_defaults=True, tag="account"):
    client_id: str
    # The trading day that the book is for. Empty until the broker has been read.
    day: str = ""
    opening: tuple[Stake, ...] = ()
    holdings: tuple[Stake, ...] = ()
    # Added by staff to end a mismatch.
    adjustments: tuple[Stake, ...] = ()
    mismatches: tuple[Mismatch, ...] = ()
    # Positions in something that is not a known instrument.
    unmapped: tuple[LineKey, ...] = ()
    # The ID of a broker login that the broker has refused.
    dead_login: str = ""
    # The broker's list of GTTs has been read today.
    gtts_listed: bool = False
    generation: int = 0
    version: int = 0
    unread: tuple[Doubt, ...] = ()

    @property
    def bad_rows(self) -> list[Doubt]:
        return [each for each in self.unread if each.name]

    @property
    def withheld(self) -> set[InstrumentKey]:
        return {key for each in self.unread for key in each.withholds}


class Portion(Struct, frozen=True, omit_defaults=True, gc=False):
    """One leg of an earmark, at its whole size."""

    ticket: Ticket
    worst_price: Money
    margin: Money = 0
    is_exit: bool = False
    # The worst price that its orders may have, or 0 if they may follow the market.
    bound: Money = 0
    # A written option that the finished spread leaves covered.
    is_hedged: bool = False

    @property
    def line_key(self) -> LineKey:
        return self.ticket.exchange, self.ticket.symbol, self.ticket.product

    def margin_for(self, quantity: int) -> Money:
        return -(-self.margin * quantity // self.ticket.quantity)

    def budget_for(self, quantity: int) -> Money:
        return 0 if self.is_exit else quantity * self.worst_price


class Earmark(Struct, frozen=True, omit_defaults=True, tag="earmark"):
    """Room that is kept for orders which are not yet placed. It counts against limits, and is no order."""

    id: str
    client_id: str
    day: str
    # It is pending until its vetting is in the journal, and void if that never came about.
    state: Literal["pending", "live", "void", "ended"]
    legs: tuple[Portion, ...] = ()
    key_id: str = ""
    # When it lapses, or 0 for never.
    until_ms: int = 0
    decision_ids: tuple[str, ...] = ()
    approval_id: str = ""
    generation: int = 0
    version: int = 0

    @property
    def stands(self) -> bool:
        return self.state in ("pending", "live")

    def is_overdue(self, now_ms: int) -> bool:
        return 0 < self.until_ms <= now_ms

    def is_live(self, now_ms: int) -> bool:
        return self.state == "live" and not self.is_overdue(now_ms)

    def is_abandoned(self, now_ms: int) -> bool:
        return self.state == "void" or (self.state == "pending" and self.is_overdue(now_ms))

    def lapsed(self) -> "Earmark":
        return replace(self, state="void" if self.state == "pending" else "ended")


Row: TypeAlias = Order | Account | Earmark


def worst_price_of(ticket: Ticket, last_price: Money) -> Money:
    """A buy cannot cost more than its limit. A sell is a short at the market if that is higher."""
    if ticket.other_leg:
        _, price, trigger_price = ticket.other_leg
        legs = (
            replace(ticket, other_leg=None),
            replace(ticket, price=price, trigger_price=trigger_price, other_leg=None),
        )
        return max(worst_price_of(leg, last_price) for leg in legs)
    if ticket.side == "BUY" and ticket.price:
        return ticket.price
    return max(ticket.price, ticket.trigger_price, last_price)
