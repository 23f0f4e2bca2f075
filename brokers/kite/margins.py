"""Kite's funds, and its margin for one order."""

from decimal import Decimal
from math import ceil

from msgspec import Struct
from msgspec.json import Encoder

from brokers.kite.connection import KiteConnection
from brokers.model import Funds, Ticket
from brokers.money import RUPEE, Money, format_money, to_money

# Far above any account, and far below a number that is slow to convert.
_RUPEES_MAX = 10**15

_encode = Encoder(decimal_format="number").encode


def basket_of(connection: KiteConnection, ticket: Ticket) -> bytes:
    order = {
        "exchange": ticket.exchange,
        "tradingsymbol": ticket.symbol,
        "transaction_type": ticket.side,
        "variety": ticket.variety,
        "product": ticket.product,
        "order_type": ticket.order_type,
        "quantity": connection.quantity_of(ticket),
        "price": Decimal(format_money(ticket.price)),
        "trigger_price": Decimal(format_money(ticket.trigger_price)),
    }
    return _encode([order])


class _Total(Struct):
    total: Decimal


class _Leg(Struct):
    exchange: str
    tradingsymbol: str


class BasketRow(Struct):
    # `initial` is the figure before hedge benefit.
    final: _Total
    orders: list[_Leg] | None = None

    def canonical(self, ticket: Ticket) -> Money:
        # A basket that left the order out would total nothing, which any account can afford.
        if self.orders is not None and _Leg(ticket.exchange, ticket.symbol) not in self.orders:
            raise ValueError("it is not for the instrument that was asked about")
        total = _believable(self.final.total)
        if total < 0:
            raise ValueError("the total is negative")
        return ceil(total * RUPEE)


class _SegmentFunds(Struct):
    # `available.cash` is not reduced by what is in use.
    net: Decimal


class FundsRow(Struct):
    equity: _SegmentFunds
    commodity: _SegmentFunds

    def canonical(self) -> Funds:
        return Funds(to_money(_believable(self.equity.net)), to_money(_believable(self.commodity.net)))


def _believable(rupees: Decimal) -> Decimal:
    if not rupees.is_finite() or abs(rupees) > _RUPEES_MAX:
        raise ValueError("an amount is not a finite sum of money")
    return rupees
