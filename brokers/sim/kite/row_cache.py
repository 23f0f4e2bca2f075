"""Encoded order and trade rows, so that reading a long book is a join."""

from collections import defaultdict

from brokers.sim.book import Book
from brokers.sim.kite.order_rows import encode_order, encode_trade
from brokers.sim.records import DayEnded, LoginEnded, Order


class RowCache:
    """An account's rows are first encoded when it first reads them, which keeps a restart quick."""

    def __init__(self, book: Book) -> None:
        self._book = book
        self._orders: dict[str, dict[str, bytes]] = {}
        self._trades: defaultdict[str, list[bytes]] = defaultdict(list)
        book.watchers.append(self._note)

    def orders(self, client: str) -> bytes:
        if client not in self._orders:
            histories = self._book.accounts[client].histories
            self._orders[client] = {key: encode_order(history[-1]) for key, history in histories.items()}
        return b",".join(self._orders[client].values())

    def trades(self, client: str) -> bytes:
        rows = self._trades[client]
        new_trades = self._book.accounts[client].trades[len(rows) :]
        rows.extend(encode_trade(trade, self._book.orders[trade.order_id]) for trade in new_trades)
        return b",".join(rows)

    def _note(self, change: Order | LoginEnded | DayEnded) -> None:
        if isinstance(change, Order) and change.client in self._orders:
            self._orders[change.client][change.order_id] = encode_order(change)
        elif isinstance(change, DayEnded):
            self._orders.clear()
            self._trades.clear()
