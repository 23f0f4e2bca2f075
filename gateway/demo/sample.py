"""The demo's invented clients and instruments."""

import base64
from datetime import date, datetime
from itertools import cycle
from string import digits
from typing import Literal

import msgspec
from sqlalchemy import Connection, Table, Text, delete, func, literal, select, update
from sqlalchemy.dialects.postgresql import ARRAY, insert

from brokers.model import Login
from brokers.money import RUPEE, Money, to_money
from brokers.zone import IST
from gateway.clock import to_ms
from gateway.demo.credentials import lasting_credentials, simulated_token
from gateway.demo.reference import TRADE_DATE, sample_datasets
from gateway.directory import tables
from gateway.directory.people import Client, token_hash
from gateway.directory.vault import Vault
from gateway.ids import new_id
from gateway.keys.tables import api_keys
from gateway.market.instruments import Instrument
from gateway.rules.algos import Algo
from gateway.rules.limits import Limits

LAKH = 100_000 * RUPEE
CASH: Money = 100 * LAKH
# A second risk officer is there to show a sign-off.
STAFF = ("risk", "risk2", "compliance", "admin", "viewer")
REGISTERED_ALGO = "DEMO1-MOMENTUM"
BANNED_FUTURE = "SAIL27JANFUT"

VIX_LEVEL = "14.00"
FIRM_LIMITS = Limits.model_validate(
    {
        "order_value": "5 lakh",
        "exposure": "10 lakh",
        "collar_bps": 500,
        "daily_loss": "10 lakh",
        # The rest are set too high to bind before those.
        "order_quantity": 10_000_000,
        "open_order_value": "10 crore",
        "security_value": "10 crore",
        "position_lots": 100_000,
        **dict.fromkeys(
            ("trading_value", "turnover", "firm_exposure", "firm_security_value"), "100000 crore"
        ),
        "orders_per_minute": 10_000,
        "orders_per_day": 10_000_000,
        "modifies_per_order": 1_000_000,
        "after_market_orders": True,
    }
)

_SEEDED_IDS = f"^demo-((agent|trader)[0-9]*|{'|'.join(STAFF)})$"
_EXPIRY = "2027-01-25"


def _share(symbol: str, tick: str) -> Instrument:
    return Instrument("NSE", symbol, "equity", "equity", symbol, False, to_money(tick), 1, True)


def _contract(underlying: str, kind: Literal["future", "call", "put"], strike: int = 0) -> Instrument:
    ending = {"future": "FUT", "call": f"{strike}CE", "put": f"{strike}PE"}[kind]
    on_index = underlying == "NIFTY"
    tick, lot = ("0.05", 65) if on_index else ("0.01", 4_700)
    what = "NFO", f"{underlying}27JAN{ending}", kind, "derivatives", underlying, on_index
    return Instrument(*what, to_money(tick), lot, True, _EXPIRY, strike * RUPEE)  # type: ignore[arg-type]


# Each with its opening quote.
INSTRUMENTS: dict[Instrument, str] = {
    _share("INFY", "0.10"): "1500.00",
    _share("M&M", "0.10"): "3000.00",
    _share("SAIL", "0.01"): "100.00",
    _contract("SAIL", "future"): "100.00",
    _contract("SAIL", "put", 100): "4.00",
    _contract("SAIL", "call", 110): "2.00",
    _contract("NIFTY", "call", 26_000): "200.00",
    _contract("NIFTY", "call", 26_500): "80.00",
}
_HELD_AT = datetime.fromisoformat(f"{TRADE_DATE}T11:00").replace(tzinfo=IST)


def agents(count: int) -> dict[str, str]:
    """Each agent's name, and its client."""
    return {f"agent{number if number > 1 else ''}": f"DEMO{number}" for number in range(1, count + 1)}


def token_holders(count: int) -> dict[str, str | None]:
    """Each token's name, and its client if it has one."""
    owners = {name.replace("agent", "trader"): client_id for name, client_id in agents(count).items()}
    return {**agents(count), **owners, **dict.fromkeys(STAFF)}


def token_for(vault: Vault, name: str) -> str:
    """Derived, so that each start can write the same tokens out although only their hashes are stored."""
    derived = vault.derive_credential(f"demo token {name}")
    return "pehra_" + base64.urlsafe_b64encode(derived).decode().rstrip("=")


def broker_secret(vault: Vault) -> str:
    return vault.derive_credential("simulated broker").hex()


def seed(connection: Connection, vault: Vault, client_count: int, brokers: list[str], now_ms: int) -> None:
    """Adds what is absent, and leaves alone what has been changed since."""

    def add(table: Table, rows: object) -> None:
        # With `returning`, rows go a thousand to a statement. Each statement's trigger is slower than the last.
        adding = insert(table).on_conflict_do_nothing().returning(*table.primary_key)
        if rows:
            connection.execute(adding, msgspec.to_builtins(rows))

    # The server would keep the memory of these large statements for as long as the connection lasts.
    connection.connection.invalidate(soft=True)
    clients = agents(client_count)
    add(tables.clients, [_client(client_id) for client_id in clients.values()])
    _renew_credentials(connection, vault)
    add(api_keys, [_key(vault, *holder) for holder in token_holders(client_count).items()])
    known = set(connection.scalars(select(tables.broker_accounts.c.client_id)))
    logged_in = set(connection.scalars(select(tables.broker_logins.c.client_id)))
    # A login from before accounts were kept is at Kite.
    new = [
        _account(vault, client_id, "kite" if client_id in logged_in else broker)
        for client_id, broker in zip(clients.values(), cycle(brokers))
        if client_id not in known
    ]
    add(tables.broker_accounts, new)
    accounts = connection.execute(select(*tables.broker_accounts.c["client_id", "broker"]))
    without_login = set(clients.values()) - logged_in
    add(tables.broker_logins, [_login(vault, *each) for each in accounts if each.client_id in without_login])
    add(
        tables.instruments,
        [
            {column.name: getattr(each, column.name) for column in tables.instruments.c}
            for each in INSTRUMENTS
        ],
    )
    if connection.execute(select(tables.demo_clock)).first():
        return
    add(tables.demo_clock, [{"slot": "demo", "market_ms": to_ms(_HELD_AT), "day_starts_ms": now_ms - 60_000}])
    add(tables.limits, [{"layer": "firm", "subject": "", "limits": FIRM_LIMITS.stored()}])
    algo = Algo(owner="DEMO1", box="white", clients=["DEMO1"], valid_from=date(2026, 4, 1))
    add(tables.algos, [{"venue": "NSE", "algo_id": REGISTERED_ALGO, "entry": algo.model_dump(mode="json")}])
    connection.execute(insert(tables.reference_data), list(map(msgspec.structs.asdict, sample_datasets())))


def _renew_credentials(connection: Connection, vault: Vault) -> None:
    """The tokens and the simulated broker's accounts come from the secret, so they change when it is replaced."""
    is_seeded = api_keys.c.issued_ms.is_(None) & api_keys.c.id.regexp_match(_SEEDED_IDS)
    stale = [
        (key.id, digest, key.client_id)
        for key in connection.execute(select(*api_keys.c["id", "token_sha256", "client_id"]).where(is_seeded))
        if (digest := token_hash(token_for(vault, key.id.removeprefix("demo-")).encode())) != key.token_sha256
    ]
    if stale:
        arrays = (literal(list(each), ARRAY(Text)) for each in zip(*stale, strict=True))
        new = func.unnest(*arrays).table_valued("id", "digest", "client_id").render_derived()
        connection.execute(
            update(api_keys).where(api_keys.c.id == new.c.id).values(token_sha256=new.c.digest)
        )
        for table in (tables.broker_logins, tables.broker_accounts):
            connection.execute(delete(table).where(table.c.client_id == new.c.client_id))


def _client(client_id: str) -> Client:
    return Client(client_id, "active", ["equity"] if client_id == "DEMO2" else ["equity", "derivatives"])


def _key(vault: Vault, name: str, client_id: str | None) -> dict[str, object]:
    key_id, role = f"demo-{name}", name.rstrip(digits)
    return {
        "id": key_id,
        "token_sha256": token_hash(token_for(vault, name).encode()),
        "role": role,
        "person": "" if role == "agent" else key_id,
        "designated": role == "agent",
        "client_id": client_id,
        "revoked": False,
    }


def _account(vault: Vault, client_id: str, broker: str) -> dict[str, object]:
    credentials = vault.seal_for(client_id, lasting_credentials(broker_secret(vault), client_id))
    held = {"client_id": client_id, "broker": broker, "account_id": client_id}
    return held | {"source_address": "", "proxy": "", "credentials": credentials}


def _login(vault: Vault, client_id: str, broker: str) -> dict[str, object]:
    token = simulated_token(broker_secret(vault), client_id, broker)
    login = Login(client_id, client_id, token, broker, client_id, token)
    return {"client_id": client_id, "id": new_id(), "sealed": vault.seal(login), "expires_ms": None}
