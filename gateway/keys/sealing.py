"""Keeps a vault in step with the database, and hands it over to a new secret."""

from sqlalchemy import Connection, select, update
from sqlalchemy.dialects.postgresql import insert

from gateway.directory.tables import install
from gateway.directory.vault import Sealing, Vault
from gateway.errors import Unavailable
from gateway.keys.tables import sealing


def stored_sealing(connection: Connection, vault: Vault) -> Sealing:
    row = connection.execute(select(*sealing.c[Sealing._fields])).first()
    return Sealing(*row) if row else Sealing(0, vault.fingerprint, "")


def store_sealing(connection: Connection, values: Sealing) -> None:
    storing = insert(sealing).values(slot="vault", **values._asdict())
    connection.execute(storing.on_conflict_do_update(index_elements=["slot"], set_=values._asdict()))


def load_vault(connection: Connection, vault: Vault) -> None:
    if not vault.adopt(stored_sealing(connection, vault)):
        raise Unavailable("postgres", "the install's secret was replaced, so restart with the new one")


def hand_over(connection: Connection, old: Vault, new: Vault) -> None:
    load_vault(connection, old)
    store_sealing(connection, old.handed_to(new))
    connection.execute(update(install).values(key_fingerprint=new.fingerprint))
