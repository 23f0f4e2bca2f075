"""Kite's rows, and their meaning in the canonical model. A row of any other shape is an error."""

from datetime import datetime
from decimal import Decimal

from msgspec import Raw, Struct

from brokers.books import proven_state
from brokers.kite.terms import key_and_units
from brokers.listings import Listings, OtherExchange
from brokers.model import (
    Exchange,
    Holding,
    OrderReport,
    Position,
    ReportedState,
    Side,
    Ticket,
    Trade,
)
from brokers.numbers import epoch_ms, price_in
from brokers.replies import MESSAGE_CHARACTERS_MAX, Count, Name, NetCount

_STATES: dict[str, ReportedState] = {
    "COMPLETE": "filled",
    "CANCELLED": "cancelled",
    "REJECTED": "rejected",
    "MODIFY VALIDATION PENDING": "changing",
    "MODIFY PENDING": "changing",
    # Kite shows this status with the old terms, and the new ones only on the `OPEN` that follows.
    "MODIFIED": "changing",
    "CANCEL PENDING": "changing",
}


class OrderRow(Struct, gc=False):
    order_id: Name
    status: str
    exchange: Exchange | OtherExchange
    tradingsymbol: Name
    transaction_type: Side
    product: Name
    order_type: Name
    validity: str
    variety: Name
    quantity: Count
    filled_quantity: Count
    price: Decimal
    trigger_price: Decimal
    average_price: Decimal
    tag: str | None = None
    exchange_order_id: str | None = None
    status_message: str | None = None
    exchange_update_timestamp: str | None = None

    def canonical(self, listings: Listings) -> OrderReport:
        key, units = key_and_units(listings, self.exchange, self.tradingsymbol)
        filled = self.filled_quantity * units
        ticket = Ticket(
            *key,
            self.transaction_type,
            self.product,
            self.order_type,
            self.validity,
            self.quantity * units,
            price_in(self.price),
            price_in(self.trigger_price),
            self.variety,
        )
        return OrderReport(
            self.order_id,
            ticket,
            proven_state(_STATES.get(self.status), filled, ticket.quantity),
            filled,
            price_in(self.average_price * filled),
            self.tag or "",
            self.exchange_order_id or "",
            (self.status_message or "")[:MESSAGE_CHARACTERS_MAX],
            self.exchange_update_timestamp or "",
        )


class TradeRow(Struct):
    trade_id: Name
    order_id: Name
    exchange: Exchange | OtherExchange
    tradingsymbol: Name
    quantity: Count
    average_price: Decimal
    fill_timestamp: datetime | None = None

    def canonical(self, listings: Listings) -> Trade:
        _, units = key_and_units(listings, self.exchange, self.tradingsymbol)
        price, at_ms = price_in(self.average_price), epoch_ms(self.fill_timestamp)
        return Trade(self.trade_id, self.order_id, self.quantity * units, price, at_ms)


class PositionRow(Struct):
    exchange: Exchange | OtherExchange
    tradingsymbol: Name
    product: Name
    quantity: NetCount
    overnight_quantity: NetCount
    close_price: Decimal

    def canonical(self, listings: Listings) -> Position:
        key, units = key_and_units(listings, self.exchange, self.tradingsymbol)
        return Position(
            *key,
            self.product,
            self.quantity * units,
            self.overnight_quantity * units,
            price_in(self.close_price),
        )


class Positions(Struct):
    net: list[Raw]


class HoldingRow(Struct):
    exchange: Exchange
    tradingsymbol: Name
    opening_quantity: Count
    close_price: Decimal
    average_price: Decimal | None = None
    isin: str | None = None

    def canonical(self) -> Holding:
        prices = price_in(self.close_price), price_in(self.average_price or 0)
        return Holding(self.exchange, self.tradingsymbol, self.opening_quantity, *prices, self.isin or "")
