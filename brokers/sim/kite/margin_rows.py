"""Funds and the margin of a basket in Kite's words."""

from decimal import Decimal
from typing import Annotated

import msgspec

from brokers.sim.account import Account
from brokers.sim.commands import Count
from brokers.sim.engine import Engine
from brokers.sim.margin import Leg, Margins
from brokers.sim.records import PRICE_STEP, ZERO, OrderType, Product, Side
from brokers.sim.rules import check_price


class _BasketOrder(msgspec.Struct):
    exchange: str
    tradingsymbol: str
    transaction_type: Side
    variety: str
    product: Product
    order_type: OrderType
    quantity: Count
    price: Decimal = ZERO
    trigger_price: Decimal = ZERO

    @property
    def leg(self) -> Leg:
        return Leg(self.exchange, self.tradingsymbol, self.product, self.transaction_type)


_decode_basket = msgspec.json.Decoder(Annotated[list[_BasketOrder], msgspec.Meta(min_length=1)]).decode


def funds_row(engine: Engine, client: str) -> dict[str, object]:
    account = engine.book.accounts[client]
    cash = engine.config.cash if account.cash is None else account.cash
    margins = Margins(engine.book.instruments, account)
    used = margins.of_positions + margins.of_orders(engine.book.open_orders[client].totals.items())
    used = used.quantize(PRICE_STEP)
    return {
        "enabled": True,
        "net": cash - used,
        "available": {
            "cash": cash,
            "opening_balance": cash,
            "live_balance": cash - used,
            **dict.fromkeys(("adhoc_margin", "collateral", "intraday_payin"), 0),
        },
        "utilised": {
            "debits": used,
            **dict.fromkeys(("exposure", "span", "m2m_realised", "m2m_unrealised"), 0),
        },
    }


def basket_row(engine: Engine, account: Account, body: bytes) -> dict[str, object]:
    """`initial` prices each order alone, and `final` prices them against the account's positions."""
    alone, hedged = Margins(engine.book.instruments, Account()), Margins(engine.book.instruments, account)
    initial, final, rows = ZERO, ZERO, []
    for order in _decode_basket(body):
        key = order.exchange, order.tradingsymbol
        engine.tradable(*key)
        price = order.price or order.trigger_price or engine.book.quotes[key].last_price
        check_price("price", price)
        total = alone.of_order(order.leg, order.quantity, price)
        initial += total
        final += hedged.of_order(order.leg, order.quantity, price)
        rows.append({"exchange": order.exchange, "tradingsymbol": order.tradingsymbol, "total": total})
    return {"initial": {"total": initial}, "final": {"total": final}, "orders": rows}
