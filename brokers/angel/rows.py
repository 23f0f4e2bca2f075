"""Angel's books, and their meaning in the canonical model. A quantity is never taken from a blank."""

from contextlib import suppress
from datetime import date, datetime, time
from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

from brokers.angel.terms import ORDER_TYPES, OUR_ORDER_TYPES, OUR_PRODUCTS, time_in
from brokers.books import proven_state
from brokers.listings import Listings, OtherExchange, key_elsewhere, unlisted
from brokers.model import Exchange, InstrumentKey, OrderReport, Position, ReportedState, Side, Ticket, Trade
from brokers.numbers import Loose, epoch_ms, net_quantity_in, number_in, price_in, quantity_in
from brokers.replies import MESSAGE_CHARACTERS_MAX, Name, OrderId

Id: TypeAlias = OrderId | Annotated[int, Meta(gt=0, lt=10**18)]

_STATES: dict[str, ReportedState] = {
    "complete": "filled",
    "cancelled": "cancelled",
    "cancelled after market order": "cancelled",
    "rejected": "rejected",
    "modify validation pending": "changing",
    "modify pending": "changing",
    "cancel pending": "changing",
}


class InstrumentRow(Struct, kw_only=True, gc=False):
    exchange: Exchange | OtherExchange
    tradingsymbol: Name
    symboltoken: str | int | None = None
    lotsize: Loose = None
    # The trade book's name for it.
    marketlot: Loose = None

    def in_units(self, listings: Listings, *quantities: int) -> tuple[InstrumentKey, tuple[int, ...]]:
        """A row whose instrument or unit is in doubt is unlisted, with its quantities as Angel gave them."""
        if self.exchange == "NCDEX" or self.exchange == "NCO":
            return key_elsewhere(self.exchange, self.tradingsymbol), quantities
        listing = listings.by_symbol(self.exchange, self.tradingsymbol)
        if listing and str(self.symboltoken or "") in ("", listing.token):
            if self.exchange in ("NSE", "BSE", "NFO", "BFO"):
                return listing.key, quantities
            with suppress(ValueError, ZeroDivisionError):
                stated = quantity_in(self.lotsize or 0)
                their_lot = listing.broker_lot or stated or quantity_in(self.marketlot)
                our_lot = listing.contract_size()
                if stated in (0, their_lot) and not any(each % their_lot for each in quantities):
                    return listing.key, tuple(each // their_lot * our_lot for each in quantities)
        return unlisted(self.exchange, self.tradingsymbol).key, quantities


class OrderRow(InstrumentRow, kw_only=True):
    orderid: Id
    status: str
    variety: Name
    transactiontype: Side
    producttype: Name
    ordertype: Name
    duration: str
    quantity: Loose
    filledshares: Loose
    unfilledshares: Loose = None
    price: Loose
    triggerprice: Loose = None
    averageprice: Loose = None
    ordertag: str | None = None
    exchangeorderid: str | int | None = None
    text: str | None = None
    updatetime: str | None = None

    def canonical(self, listings: Listings) -> OrderReport:
        key, (quantity, filled) = self.in_units(listings, *self._quantities())
        return OrderReport(
            str(self.orderid),
            self._ticket(key, quantity),
            proven_state(_STATES.get(self.status.lower()), filled, quantity),
            filled,
            price_in(number_in(self.averageprice or 0) * filled),
            self.ordertag or "",
            str(self.exchangeorderid or ""),
            (self.text or "")[:MESSAGE_CHARACTERS_MAX],
            self._updated_at(),
        )

    def _quantities(self) -> tuple[int, int]:
        quantity = quantity_in(self.quantity)
        # A blank is not zero, but the same row can prove that nothing has filled.
        if self.filledshares == "" and quantity_in(self.unfilledshares) == quantity:
            return quantity, 0
        return quantity, quantity_in(self.filledshares)

    def _ticket(self, key: InstrumentKey, quantity: int) -> Ticket:
        order_type = OUR_ORDER_TYPES.get(self.ordertype, self.ordertype)
        return Ticket(
            *key,
            self.transactiontype,
            OUR_PRODUCTS.get(self.producttype, self.producttype),
            order_type,
            self.duration,
            quantity,
            # A blank will do only for a price that this type of order does not have.
            price_in(self.price if order_type in ("LIMIT", "SL") else self.price or 0),
            price_in(self.triggerprice if order_type in ORDER_TYPES else self.triggerprice or 0),
            self._variety(order_type),
        )

    def _variety(self, order_type: str) -> str:
        if self.variety not in ("NORMAL", "STOPLOSS"):
            return self.variety.lower()
        if "after market order" in self.status.lower():
            return "amo"
        # A stop that has fired can show as a limit order, and is still cancelled as a stop.
        return "stoploss" if self.variety == "STOPLOSS" and order_type not in ORDER_TYPES else "regular"

    def _updated_at(self) -> str:
        try:
            return f"{time_in(self.updatetime):%Y-%m-%d %H:%M:%S}"
        except ValueError:
            return ""


class TradeRow(InstrumentRow, kw_only=True):
    fillid: Id
    orderid: Id
    transactiontype: Side
    producttype: Name
    fillsize: Loose
    fillprice: Loose
    filltime: str | None = None

    def canonical(self, listings: Listings, today: date) -> Trade:
        _, (quantity,) = self.in_units(listings, quantity_in(self.fillsize))
        at_ms = 0
        with suppress(ValueError):
            at_ms = epoch_ms(datetime.combine(today, time.fromisoformat(self.filltime or "")))
        return Trade(str(self.fillid), str(self.orderid), quantity, price_in(self.fillprice), at_ms)


class PositionRow(InstrumentRow, kw_only=True):
    producttype: Name
    netqty: Loose
    cfbuyqty: Loose
    cfsellqty: Loose
    close: Loose = None
    cfbuyavgprice: Loose = None
    cfsellavgprice: Loose = None

    def canonical(self, listings: Listings) -> Position:
        carried = quantity_in(self.cfbuyqty) - quantity_in(self.cfsellqty)
        key, (net, overnight) = self.in_units(listings, net_quantity_in(self.netqty), carried)
        # Angel's documented row has no close, and a position carried at nothing would be all profit.
        carried_at = self.cfbuyavgprice if carried > 0 else self.cfsellavgprice
        close = price_in(self.close or 0) or (price_in(carried_at or 0) if carried else 0)
        return Position(*key, OUR_PRODUCTS.get(self.producttype, self.producttype), net, overnight, close)
