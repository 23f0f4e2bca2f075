"""Every loaded master on one trade date, joined by what each contract is."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from brokers.model import Exchange, InstrumentKey
from gateway.market.instruments import Instrument
from gateway.reference.datasets import Datasets
from gateway.reference.freshness import is_current
from gateway.reference.master_index import Master
from gateway.reference.naming import KITE, terms_of
from gateway.reference.records import Contract

# The others' orders name a symbol, so one that two rows share could reach either.
_NAMED_BY_TOKEN_ALONE = ("upstox",)
# Without the broker's own lot, no quantity can be worded there.
_COUNTED_BY_OWN_LOT = ("angel", "MCX")


class Found(NamedTuple):
    master: Master
    row: Contract


class Masters:
    """A contract takes its name from the firm's own entry, or else from the first master that has it.

    Current masters come before stale ones, and Kite's before the rest. Last come the rows that masters have dropped.
    """

    def __init__(
        self, own: Mapping[InstrumentKey, Instrument], datasets: Datasets, today: str, previous: str
    ) -> None:
        self._own = own
        self._own_names: defaultdict[tuple[Exchange, str], list[str]] = defaultdict(list)
        for entry in own.values():
            self._own_names[entry.exchange, terms_of(entry, entry.symbol)].append(entry.symbol)
        masters = [Master(each) for (kind, _), each in datasets.items() if kind == "instrument_master"]
        self.current = {each for each in masters if is_current(each.dataset, today, previous)}
        self.brokers = {each.broker for each in masters}
        self._on: dict[str, dict[str, Master]] = {}
        for each in sorted(
            masters, key=lambda one: (one not in self.current, one.broker != KITE, one.broker)
        ):
            self._on.setdefault(each.dataset.scope.partition(":")[2], {})[each.broker] = each
        self._naming = {exchange: list(found.values()) for exchange, found in self._on.items()}
        dropped = (
            Master(each) for (kind, _), each in datasets.items() if kind == "dropped_contracts" and each.rows
        )
        for each in sorted(dropped, key=lambda one: (one.broker != KITE, one.broker)):
            self._naming.setdefault(each.dataset.scope.partition(":")[2], []).append(each)

    def on(self, exchange: Exchange) -> Mapping[str, Master]:
        """By broker, in the order in which they name contracts."""
        return self._on.get(exchange, {})

    def of(self, broker: str, exchange: Exchange) -> Iterator[Master]:
        """The broker's master, and then what it has dropped."""
        return (each for each in self._naming.get(exchange, ()) if each.broker == broker)

    def find(self, key: InstrumentKey) -> Found | None:
        """The row that gives this name its meaning."""
        for place, master in enumerate(self._naming.get(key[0], ())):
            if master.all_named(key[1]):
                row = master.named(key[1])
                if row and (place == 0 or self._first_name(key[0], terms_of(row, row.name)) == key[1]):
                    return Found(master, row)
                return None
        return None

    def row_in(self, master: Master, key: InstrumentKey) -> Contract | None:
        """The master's row for the instrument, if it has just one, and an order for it could reach no other."""
        if master.broker == KITE:
            return master.named(key[1])
        terms = self._terms_named(key)
        row = master.with_terms(terms) if terms else None
        if row is None or self.name_of(row) != key[1] or master.with_token(row.token) != row:
            return None
        if (
            (master.broker, row.exchange) == _COUNTED_BY_OWN_LOT
            and row.kind != "index"
            and not row.broker_lot
        ):
            return None
        return (
            row if master.broker in _NAMED_BY_TOKEN_ALONE or master.with_symbol(row.symbol) == row else None
        )

    def name_of(self, row: Contract) -> str | None:
        terms = terms_of(row, row.name)
        own = self._own_names.get((row.exchange, terms), [])
        name = own[0] if len(own) == 1 else None if own else self._first_name(row.exchange, terms)
        return name if name and self._terms_named((row.exchange, name)) == terms else None

    def rows(self, exchange: Exchange) -> Iterator[tuple[Contract, str | None]]:
        """Each contract and index once, under its `name`, with Kite's token if that is known.

        It builds and keeps nothing, but reads every master, so run it on a thread.
        """
        kite = self.on(exchange).get(KITE)
        for place, master in enumerate(self.on(exchange).values()):
            for row in master:
                if master is kite and place == 0:
                    yield row, row.token
                elif row.name and self.find((exchange, row.name)) == (master, row):
                    at_kite = kite.named(row.name) if kite else None
                    yield row, at_kite.token if at_kite else None

    def _terms_named(self, key: InstrumentKey) -> str | None:
        if own := self._own.get(key):
            return terms_of(own, own.symbol)
        found = self.find(key)
        return terms_of(found.row, found.row.name) if found else None

    def _first_name(self, exchange: Exchange, terms: str) -> str | None:
        rows = (master.with_terms(terms) for master in self._naming.get(exchange, ()))
        return next((row.name for row in rows if row), None)
