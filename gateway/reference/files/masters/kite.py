"""Zerodha Kite's instrument dump. Ticks and strikes are in rupees."""

import re

from brokers.money import Money
from gateway.reference.files import cells
from gateway.reference.files.dates import MONTHS
from gateway.reference.files.masters import master
from gateway.reference.files.masters.master import ContractKind
from gateway.reference.files.table import Table
from gateway.reference.records import Contract, Parsed

COLUMNS = (
    *("exchange", "segment", "tradingsymbol", "instrument_token", "instrument_type"),
    *("name", "expiry", "strike", "tick_size", "lot_size"),
)

_KINDS: dict[str, ContractKind] = {"EQ": "equity", **master.DERIVATIVE_KINDS}


def read(table: Table) -> Parsed:
    columns = {
        "exchange": master.exchange_name,
        "segment": cells.broker_symbol,
        "tradingsymbol": cells.broker_symbol,
        "instrument_token": cells.token,
        "instrument_type": str.upper,
        "name": str.upper,
        "expiry": cells.blank_as("", table.dates("expiry").day),
        "strike": master.scaled(1),
        "tick_size": cells.price,
        "lot_size": cells.count,
    }
    return master.read_master(table, "kite", columns, _contract)


def _contract(
    exchange_name: str,
    segment: str,
    symbol: str,
    token: str,
    instrument_type: str,
    name: str,
    expiry: str,
    strike: Money,
    tick: Money,
    lot: int,
) -> Contract | str:
    exchange = cells.EXCHANGES.get(exchange_name)
    if exchange is None:
        return exchange_name
    if segment == "INDICES":
        return master.index(exchange, symbol, token, symbol)
    kind = master.kind_of(instrument_type, _KINDS)
    if kind == "equity":
        return master.share(exchange, symbol, token, *master.split_series(symbol, exchange), tick, lot)
    underlying = name or _underlying_in(symbol, expiry)
    lot = 0 if exchange in master.UNSIZED_EXCHANGES else lot
    return master.derivative(exchange, symbol, token, kind, underlying, expiry, strike, tick, lot)


def _underlying_in(symbol: str, expiry: str) -> str:
    """Old dumps leave `name` blank. A monthly contract's symbol has it before the expiry's year and month."""
    if not expiry:
        return ""
    year_and_month = expiry[2:4] + MONTHS[int(expiry[5:7]) - 1][:3]
    found = re.fullmatch(rf"(.+){year_and_month}(?:FUT|[\d.]+[CP]E)", symbol)
    return found[1] if found else ""
