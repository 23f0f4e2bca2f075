"""Kite's GTTs: one leg, or two of which the first to fire ends the other."""

from decimal import Decimal
from typing import Annotated, Literal
from urllib.parse import quote, urlencode

from msgspec import Meta, Struct

from brokers.gtt import GttInstruction, GttLeg, GttReport, GttTerms
from brokers.kite.terms import form_headers_for, key_and_units, quantity_of
from brokers.line import Call
from brokers.listings import Listings, OtherExchange
from brokers.model import Exchange, Login, Side
from brokers.numbers import json_of, price_in, rupees_of
from brokers.replies import Count, Name

PATH = "/gtt/triggers"

TriggerId = Annotated[int, Meta(gt=0, lt=10**18)]

_STATES: dict[str, Literal["triggered", "ended"]] = {
    "triggered": "triggered",
    "disabled": "ended",
    "expired": "ended",
    "cancelled": "ended",
    "rejected": "ended",
    "deleted": "ended",
}


def gtt_call(listings: Listings, login: Login, instruction: GttInstruction) -> Call:
    headers = form_headers_for(login)
    if instruction.op == "PLACE_GTT":
        return Call("POST", PATH, headers, _form_of(listings, instruction.terms))
    path = f"{PATH}/{quote(instruction.gtt_id, safe='')}"
    if instruction.op == "CANCEL_GTT":
        return Call("DELETE", path, headers)
    return Call("PUT", path, headers, _form_of(listings, instruction.terms))


def _form_of(listings: Listings, terms: GttTerms) -> str:
    triggers = [leg.trigger_price for leg in terms.legs]
    if terms.last_price <= 0:
        raise ValueError("Kite needs the last price, to tell which way a trigger is crossed")
    if len(triggers) != 1 and not (len(triggers) == 2 and triggers[0] < terms.last_price < triggers[1]):
        raise ValueError("a GTT has one trigger, or one below the last price and then one above it")
    instrument = {"exchange": terms.exchange, "tradingsymbol": terms.symbol}
    condition = {
        **instrument,
        "trigger_values": [rupees_of(trigger) for trigger in triggers],
        "last_price": rupees_of(terms.last_price),
    }
    orders = [
        {
            **instrument,
            "transaction_type": leg.side,
            "quantity": quantity_of(listings, (terms.exchange, terms.symbol), leg.quantity),
            "order_type": "LIMIT",
            "product": terms.product,
            "price": rupees_of(leg.price),
        }
        for leg in terms.legs
    ]
    return urlencode({"type": terms.kind, "condition": json_of(condition), "orders": json_of(orders)})


class _Condition(Struct):
    exchange: Exchange | OtherExchange
    tradingsymbol: Name
    trigger_values: list[Decimal]
    last_price: Decimal | None = None


class _OrderResult(Struct):
    order_id: str | None = None


class _Result(Struct):
    order_result: _OrderResult | None = None


class _Leg(Struct):
    transaction_type: Side
    product: Name
    quantity: Count
    price: Decimal
    result: _Result | None = None


class GttRow(Struct):
    id: TriggerId
    status: str
    condition: _Condition
    orders: Annotated[list[_Leg], Meta(min_length=1, max_length=2)]

    def canonical(self, listings: Listings) -> GttReport:
        condition = self.condition
        key, units = key_and_units(listings, condition.exchange, condition.tradingsymbol)
        legs = [
            GttLeg(price_in(trigger), order.transaction_type, order.quantity * units, price_in(order.price))
            for trigger, order in zip(condition.trigger_values, self.orders, strict=True)
        ]
        legs.sort(key=lambda leg: leg.trigger_price)
        terms = GttTerms(*key, self.orders[0].product, price_in(condition.last_price or 0), tuple(legs))
        results = (order.result.order_result for order in self.orders if order.result)
        order_ids = tuple(result.order_id for result in results if result and result.order_id)
        return GttReport(str(self.id), terms, _STATES.get(self.status, "active"), order_ids)
