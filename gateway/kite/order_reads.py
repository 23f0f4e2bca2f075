"""The order book, an order's history, and trades."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import msgspec

from audit.query import Filter
from gateway.book.rows import Order
from gateway.clock import from_ms
from gateway.journal.history import KINDS, History
from gateway.kite.accounts import Accounts
from gateway.kite.call import Call, refuse
from gateway.kite.instruments import InstrumentList, Listed
from gateway.kite.order_rows import RECEIVED, order_row, terms_row, trade_row
from gateway.kite.rows import Row, kite_time
from gateway.kite.shared_reads import SharedRead

if TYPE_CHECKING:
    from gateway.wiring.core import Core

ROWS_AT_ONCE = 100
_NO_EFFECT = ("rejected", "not_sent")
_UNFILLED = {"average_price": 0.0, "filled_quantity": 0, "cancelled_quantity": 0, "status_message": None}

# When each set of terms was asked for, and the terms.
Versions = list[tuple[int, tuple[int, int, int]]]


@dataclass(frozen=True)
class OrderReads:
    core: "Core"
    accounts: Accounts
    instruments: InstrumentList
    # By client and order, so that a poll encodes only what has changed.
    _encoded: dict[str, dict[str, tuple[Order, int, msgspec.Raw]]] = field(default_factory=dict)
    _histories: dict[str, SharedRead[Versions]] = field(default_factory=dict)

    async def orders(self, call: Call) -> list[msgspec.Raw]:
        account = self.accounts.of(call.client_id)
        book = await account.current()
        held = await account.held()
        known, rows = self._encoded.get(call.client_id, {}), {}
        ordinary = (each for each in (book.orders | held).values() if not each.is_gtt)
        orders = sorted(ordinary, key=lambda each: (each.created_at_ms, each.order_id))
        listed = await self._covering(orders)
        for count, order in enumerate(orders, 1):
            row = known.get(order.order_id)
            if row is None or row[0] is not order or row[1] != listed.edition:
                row = order, listed.edition, msgspec.Raw(msgspec.json.encode(order_row(order, listed)))
                if count % ROWS_AT_ONCE == 0:
                    await asyncio.sleep(0)
            rows[order.order_id] = row
        self._encoded[call.client_id] = rows
        return [encoded for *_, encoded in rows.values()]

    async def history(self, call: Call) -> list[Row]:
        """The terms that the order has had, oldest first, and then how it stands."""
        order = await self._named(call)
        listed = await self._covering([order])
        now, size = order_row(order, listed), listed.size_of((order.ticket.exchange, order.ticket.symbol))
        versions = [(order.created_at_ms, order.ticket.terms)]
        if order.modifies and order.origin != "outside":
            shared = self._histories.setdefault(call.client_id, SharedRead(0.1, 60, has_one_question=False))
            versions = await shared.get(order, partial(self._versions, order)) or versions
        steps = [(RECEIVED, *versions[0]), *(("MODIFIED", *each) for each in versions[1:])]
        earlier = [
            now
            | _UNFILLED
            | terms_row(terms, size)
            | {"status": status, "order_timestamp": kite_time(at_ms), "pending_quantity": terms[0] // size}
            for status, at_ms, terms in steps
        ]
        return [now] if now["status"] == RECEIVED else [*earlier, now]

    async def trades(self, call: Call) -> list[Row]:
        account = self.accounts.of(call.client_id)
        wanted = [await self._named(call)] if call.named else list((await account.current()).orders.values())
        orders = {order.broker_order_id: order for order in wanted if order.filled}
        trades = await account.trades() if orders else []
        listed = await self._covering(orders.values())
        return [
            trade_row(trade, orders[trade.broker_order_id], listed)
            for trade in trades
            if trade.broker_order_id in orders
        ]

    async def _covering(self, orders: Iterable[Order]) -> Listed:
        return await self.instruments.covering(order.line_key[:2] for order in orders)

    async def _named(self, call: Call) -> Order:
        account = self.accounts.of(call.client_id)
        await account.current()
        order = await account.find(call.named[0])
        return (
            order if order and not order.is_gtt else refuse("order_id", "names none of this account's orders")
        )

    async def _versions(self, order: Order) -> Versions:
        history, since = History(), from_ms(order.created_at_ms - 1_000)
        wanted = Filter(KINDS, order.client_id, order.order_id, since=since, without_denials=True)
        await history.read(self.core.archive, wanted)
        refused = {name for name, (ended, _) in history.outcomes.items() if ended.result in _NO_EFFECT}
        return sorted(
            (allow.request.at_ms, allow.claim.terms)
            for name, allow in history.allows.items()
            if allow.request.op != "CANCEL_ORDER" and name not in refused
        )
