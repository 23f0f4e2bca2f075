"""Reads each part of the database into the form in which orders use it. These run on a thread."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection, Table, select, text, tuple_

from brokers.model import Egress
from gateway.calendar.calendar import Override
from gateway.directory import tables
from gateway.directory.people import NO_ACCOUNT, BrokerAccount, BrokerSession, Client
from gateway.directory.vault import Vault
from gateway.market.instruments import Instrument
from gateway.reference.datasets import Dataset, Datasets
from gateway.rules.algos import Algo
from gateway.rules.layers import LayersAt, StoredLayer
from killswitch.switch import Kill

Shape = TypeVar("Shape")
# New values for the directory's attributes, by name.
Section = dict[str, Any]

# These four can have lakhs of rows. Read one by one, they would outlast the directory's age limit.
_CLIENTS = text("SELECT json_agg(clients)::text FROM clients")
_ACCOUNTS = text(
    "SELECT json_agg(json_build_array(client_id, broker, account_id, source_address, proxy))::text "
    "FROM broker_accounts"
)
_LOGINS = text("SELECT json_agg(json_build_array(client_id, id, expires_ms))::text FROM broker_logins")
_SEALED = text("SELECT client_id, sealed FROM broker_logins WHERE client_id = ANY(:clients)")
_LAYERS = text(
    "SELECT json_agg(json_build_array(layer, subject, json_build_object('limits', limits, 'temporary', temporary)))"
    "::text FROM limits"
)


class Held(Struct, frozen=True):
    """Where a demo's market clock stands, and when, on the real clock, its trading day began."""

    market_ms: int
    day_starts_ms: int


def clients(connection: Connection) -> Section:
    found = msgspec.json.decode(connection.execute(_CLIENTS).scalar() or "[]", type=list[Client])
    by_pan = defaultdict(list)
    for client in found:
        if client.pan_hash:
            by_pan[client.pan_hash].append(client.id)
    shared = (ids for ids in by_pan.values() if len(ids) > 1)
    siblings = {one: [other for other in ids if other != one] for ids in shared for one in ids}
    return {"clients": {client.id: client for client in found}, "siblings": siblings}


def limits(connection: Connection, now_ms: int) -> Section:
    found = connection.execute(_LAYERS).scalar() or "[]"
    rows = msgspec.json.decode(found, type=list[tuple[str, str, StoredLayer]])
    return {"_layers": LayersAt({(layer, subject): stored for layer, subject, stored in rows}, now_ms)}


def algos(connection: Connection) -> Section:
    rows = connection.execute(select(tables.algos))
    return {"algos": {(row.venue, row.algo_id): Algo.model_validate(row.entry) for row in rows}}


def broker_accounts(connection: Connection, vault: Vault) -> Section:
    found = connection.execute(_ACCOUNTS).scalar() or "[]"
    rows = msgspec.json.decode(found, type=list[tuple[str, str, str | None, str, str]])
    return {
        "accounts": {
            client_id: BrokerAccount(broker, account_id, egress_of(vault, client_id, source_address, proxy))
            for client_id, broker, account_id, source_address, proxy in rows
        }
    }


def egress_of(vault: Vault, client_id: str, source_address: str, sealed_proxy: str) -> Egress | None:
    proxy = vault.unseal_for(client_id, sealed_proxy)
    return None if proxy is None else Egress(source_address, proxy.get("url", ""))


def broker_logins(connection: Connection, vault: Vault, known: Mapping[str, BrokerSession]) -> Section:
    """Every client logs in each morning, so only the logins that are new are fetched and unsealed."""
    found = connection.execute(_LOGINS).scalar() or "[]"
    sessions, new = {}, {}
    for client_id, login_id, expires_ms in msgspec.json.decode(found, type=list[tuple[str, str, int | None]]):
        earlier = known.get(client_id)
        if earlier and earlier.id == login_id:
            is_same = earlier.expires_ms == expires_ms
            sessions[earlier.login.client_id] = (
                earlier if is_same else replace(earlier, expires_ms=expires_ms)
            )
        else:
            new[client_id] = login_id, expires_ms
    for client_id, sealed in connection.execute(_SEALED, {"clients": list(new)}):
        login, (login_id, expires_ms) = vault.unseal(sealed), new[client_id]
        if login and login.client_id == client_id:
            sessions[login.client_id] = BrokerSession(login_id, login, expires_ms)
    return {"_logins": sessions}


def sessions(
    logins: Mapping[str, BrokerSession], accounts: Mapping[str, BrokerAccount]
) -> dict[str, BrokerSession]:
    """Each login with its account's egress. One that has no known way out, or is for another broker, is unusable."""
    usable = {}
    for client_id, session in logins.items():
        account, login = accounts.get(client_id, NO_ACCOUNT), session.login
        if account.egress is not None and login.broker == account.broker:
            is_same = login.egress == account.egress
            usable[client_id] = (
                session if is_same else replace(session, login=replace(login, egress=account.egress))
            )
    return usable


def instruments(connection: Connection) -> Section:
    found = _all(connection, tables.instruments, Instrument)
    return {"own_instruments": {(each.exchange, each.symbol): each for each in found}}


def reference_data(connection: Connection, known: Datasets) -> Section:
    """Only what has changed is fetched, since a master runs to megabytes."""
    table = tables.reference_data
    datasets, changed = {}, []
    for kind, scope, date, sha256 in connection.execute(select(*table.c["kind", "scope", "date", "sha256"])):
        if (old := known.get((kind, scope))) and (old.date, old.sha256) == (date, sha256):
            datasets[kind, scope] = old
        else:
            changed.append((kind, scope))
    for row in connection.execute(select(table).where(tuple_(table.c.kind, table.c.scope).in_(changed))):
        datasets[row.kind, row.scope] = Dataset(*row)
    return {"datasets": datasets}


def calendar_overrides(connection: Connection) -> Section:
    found = _all(connection, tables.calendar_overrides, Override)
    return {"overrides": sorted(found, key=lambda each: (each.date, each.segment))}


def demo_clock(connection: Connection) -> Section:
    return {"held": next(iter(_all(connection, tables.demo_clock, Held)), None)}


def firm_policy(connection: Connection) -> Section:
    return {"firm_sources": connection.execute(select(tables.firm_policy.c.sources)).scalar() or {}}


def kills(connection: Connection) -> Section:
    rows = [(msgspec.convert(row.kill, Kill), row.lifted) for row in connection.execute(select(tables.kills))]
    return {
        "stored_kills": {kill.id: kill for kill, _ in rows},
        "lifted_kills": {kill.id for kill, lifted in rows if lifted},
    }


def _all(connection: Connection, table: Table, shape: type[Shape]) -> list[Shape]:
    names = [str(column.name) for column in table.c]
    return [
        msgspec.convert(dict(zip(names, row, strict=True)), shape)
        for row in connection.execute(select(table))
    ]
