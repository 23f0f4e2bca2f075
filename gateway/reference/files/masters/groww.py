"""Groww's instrument file. Ticks and strikes are in rupees."""

from brokers.model import Exchange
from brokers.money import Money
from gateway.reference.files import cells
from gateway.reference.files.masters import master
from gateway.reference.files.masters.master import ContractKind
from gateway.reference.files.table import Table
from gateway.reference.records import Contract, Parsed

COLUMNS = (
    *("groww_symbol", "exchange", "segment", "trading_symbol", "exchange_token", "instrument_type", "series"),
    *("underlying_symbol", "expiry_date", "strike_price", "tick_size", "lot_size", "freeze_quantity"),
    *("buy_allowed", "sell_allowed"),
)

_EXCHANGES: dict[tuple[str, str], Exchange] = {
    ("NSE", "CASH"): "NSE",
    ("BSE", "CASH"): "BSE",
    ("NSE", "FNO"): "NFO",
    ("BSE", "FNO"): "BFO",
    ("MCX", "COMMODITY"): "MCX",
}
_KINDS: dict[str, ContractKind] = {"EQ": "equity", "IDX": "index", **master.DERIVATIVE_KINDS}
_flag = cells.one_of(
    {"1": True, "0": False, "1.0": True, "0.0": False, "TRUE": True, "FALSE": False, "": False}
)


def read(table: Table) -> Parsed:
    columns = {
        "exchange": master.exchange_name,
        "segment": cells.symbol,
        "trading_symbol": cells.broker_symbol,
        "exchange_token": cells.token,
        "instrument_type": str.upper,
        "series": str.upper,
        "underlying_symbol": str.upper,
        "expiry_date": cells.blank_as("", table.dates("expiry_date").day),
        "strike_price": master.scaled(1),
        "tick_size": master.optional_price,
        "lot_size": master.optional_count,
        "freeze_quantity": master.optional_count,
        "buy_allowed": _flag,
        "sell_allowed": _flag,
    }
    return master.read_master(table, "groww", columns, _contract)


def _contract(
    exchange_name: str,
    segment: str,
    symbol: str,
    token: str,
    instrument_type: str,
    series: str,
    underlying: str,
    expiry: str,
    strike: Money,
    tick: Money,
    lot: int,
    first_refused: int,
    can_buy: bool,
    can_sell: bool,
) -> Contract | str:
    exchange = _EXCHANGES.get((exchange_name, segment))
    if exchange is None:
        return f"{exchange_name} {segment}"
    kind = master.kind_of(instrument_type, _KINDS)
    if kind == "index":
        return master.index(exchange, symbol, token, symbol)
    # One side is enough, so that a position can still be closed.
    allowed = can_buy or can_sell
    if kind == "equity":
        return master.share(
            exchange, symbol, token, symbol.removesuffix(f"-{series}"), series, tick, lot, allowed
        )
    freeze = max(first_refused - 1, 0)
    if exchange in master.UNSIZED_EXCHANGES:
        lot = freeze = 0
    return master.derivative(
        exchange, symbol, token, kind, underlying, expiry, strike, tick, lot, freeze, allowed
    )
