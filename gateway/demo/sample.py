"""The demo's invented clients and instruments."""

import base64
from datetime import datetime

import msgspec
from sqlalchemy import Connection, Table, select
from sqlalchemy.dialects.postgresql import insert

from brokers.model import Login
from brokers.money import RUPEE, Money, to_money
from brokers.sim.tokens import access_token
from brokers.zone import IST
from gateway.clock import to_ms
from gateway.directory import tables
from gateway.directory.people import Client, token_hash
from gateway.directory.vault import Vault
from gateway.ids import new_id
from gateway.market.calendar import Hours, TradingDay
from gateway.market.instruments import Instrument

LAKH = 100_000 * RUPEE
CASH: Money = 100 * LAKH
STAFF = ("risk", "compliance")
REGISTERED_ALGO = "DEMO1-MOMENTUM"
BANNED_FUTURE = "SAIL27JANFUT"

_TENTH, _TWENTIETH = to_money("0.10"), to_money("0.05")
# Each with its opening quote.
INSTRUMENTS: dict[Instrument, str] = {
    Instrument("NSE", "INFY", "equity", "equity", "INFY", False, _TENTH, 1, True): "1500.00",
    Instrument("NSE", "M&M", "equity", "equity", "M&M", False, _TENTH, 1, True): "3000.00",
    Instrument("NSE", "SAIL", "equity", "equity", "SAIL", False, to_money("0.01"), 1, True): "100.00",
    Instrument(
        "NFO", BANNED_FUTURE, "future", "derivatives", "SAIL", False, to_money("0.01"), 4_700, True
    ): "100.00",
    Instrument(
        "NFO", "NIFTY27JAN26000CE", "call", "derivatives", "NIFTY", True, _TWENTIETH, 65, True
    ): "200.00",
    Instrument(
        "NFO", "NIFTY27JAN26500CE", "call", "derivatives", "NIFTY", True, _TWENTIETH, 65, True
    ): "80.00",
}
_HOURS = Hours(
    to_ms(datetime(2027, 1, 4, 9, 15, tzinfo=IST)), to_ms(datetime(2027, 1, 4, 15, 30, tzinfo=IST))
)


def agents(count: int) -> dict[str, str]:
    """Each agent's name, and its client."""
    return {f"agent{number if number > 1 else ''}": f"DEMO{number}" for number in range(1, count + 1)}


def token_for(vault: Vault, name: str) -> str:
    """Derived, so that each start can write the same tokens out although only their hashes are stored."""
    return "pehra_" + base64.urlsafe_b64encode(vault.derive(f"demo token {name}")).decode().rstrip("=")


def broker_secret(vault: Vault) -> str:
    return vault.derive("simulated broker").hex()


def seed(connection: Connection, vault: Vault, client_count: int, now_ms: int) -> None:
    """Adds what is absent, and leaves alone what has been changed since."""

    def add(table: Table, rows: object) -> None:
        connection.execute(insert(table).on_conflict_do_nothing(), msgspec.to_builtins(rows))

    clients = agents(client_count)
    add(tables.clients, [_client(client_id) for client_id in clients.values()])
    add(tables.api_keys, [_key(vault, name, clients.get(name)) for name in (*clients, *STAFF)])
    add(tables.broker_logins, [_login(vault, client_id) for client_id in clients.values()])
    add(tables.algos, [{"client_id": "DEMO1", "venue": "NSE", "algo_id": REGISTERED_ALGO}])
    add(tables.instruments, list(INSTRUMENTS))
    if connection.execute(select(tables.trading_days)).first() is None:
        hours = {"equity": _HOURS, "derivatives": _HOURS}
        add(tables.trading_days, [TradingDay("2027-01-04", now_ms - 60_000, hours, frozenset({"SAIL"}))])  # type: ignore[arg-type]


def _client(client_id: str) -> Client:
    return Client(
        id=client_id,
        status="active",
        segments=["equity"] if client_id == "DEMO2" else ["equity", "derivatives"],
        order_value=5 * LAKH,
        exposure=10 * LAKH,
        collar_bps=500,
        orders_per_second=10,
        daily_loss=10 * LAKH,
    )


def _key(vault: Vault, name: str, client_id: str | None) -> dict[str, object]:
    return {
        "id": f"demo-{name}",
        "token_sha256": token_hash(token_for(vault, name).encode()),
        "role": "agent" if client_id else name,
        "client_id": client_id,
        "revoked": False,
    }


def _login(vault: Vault, client_id: str) -> dict[str, object]:
    login = Login(client_id, client_id, access_token(broker_secret(vault), client_id))
    return {"client_id": client_id, "id": new_id(), "sealed": vault.seal(login), "expires_ms": None}
