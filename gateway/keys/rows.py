"""Keys, logins and static addresses as they are stored."""

import secrets
from typing import Any, ClassVar, Self

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Table, select
from sqlalchemy.dialects.postgresql import insert

from gateway.directory.people import Role, token_hash
from gateway.keys.tables import api_keys, key_logins, static_ips


class Stored(Struct, frozen=True):
    """Its fields are columns of its table, with the primary key first."""

    table: ClassVar[Table]

    @property
    def hashes(self) -> tuple[str, ...]:
        """Those of the tokens by which it is found."""
        return ()

    @classmethod
    def read(cls, connection: Connection, *where: ColumnElement[bool]) -> dict[str, Self]:
        columns = cls.table.c[cls.__struct_fields__]
        return {row[0]: cls(*row) for row in connection.execute(select(*columns).where(*where))}

    def store(self, connection: Connection) -> None:
        values = {name: getattr(self, name) for name in self.__struct_fields__}
        storing = insert(self.table).values(values)
        connection.execute(storing.on_conflict_do_update(constraint=self.table.primary_key, set_=values))


class Key(Stored, frozen=True):
    table: ClassVar[Table] = api_keys

    id: str
    token_sha256: str
    role: Role
    client_id: str | None
    revoked: bool = False
    mandate: dict[str, Any] | None = None
    label: str = ""
    # Only a demo's seeded people have one.
    person: str = ""
    # Null in a row that was written straight into the database.
    designated: bool | None = False
    redirect_uris: list[str] = []
    # Null unless the gateway made the secret.
    issued_ms: int | None = None
    expires_ms: int | None = None
    # The secret before the last rotation, and the end of its overlap.
    earlier_sha256: str | None = None
    earlier_ends_ms: int | None = None

    @property
    def hashes(self) -> tuple[str, ...]:
        return (self.token_sha256, self.earlier_sha256) if self.earlier_sha256 else (self.token_sha256,)

    def is_live(self, now_ms: int) -> bool:
        return not self.revoked and (self.expires_ms is None or now_ms < self.expires_ms)

    def accepts(self, secret_sha256: str, now_ms: int) -> bool:
        return self.is_live(now_ms) and (
            secret_sha256 == self.token_sha256
            or (secret_sha256 == self.earlier_sha256 and now_ms < (self.earlier_ends_ms or 0))
        )

    def without_secrets(self) -> dict[str, Any]:
        hidden = "id", "token_sha256", "earlier_sha256"
        return {name: getattr(self, name) for name in self.__struct_fields__ if name not in hidden}


class KeyLogin(Stored, frozen=True):
    table: ClassVar[Table] = key_logins

    key_id: str
    token_sha256: str
    # The login lasts only while the key accepts the secret that it was made with.
    secret_sha256: str
    at_ms: int
    ends_ms: int

    @property
    def hashes(self) -> tuple[str, ...]:
        return (self.token_sha256,)


class StaticIps(Stored, frozen=True):
    table: ClassVar[Table] = static_ips

    client_id: str
    # The primary, and then any secondary.
    addresses: list[str] = []
    family: str | None = None
    # When an address was last added: 0 for the first registration, and null before that.
    changed_ms: int | None = None


def new_token() -> tuple[str, str]:
    """A token, in the form that the journal and the log know to leave out, and its hash."""
    token = f"pehra_{secrets.token_urlsafe(32)}"
    return token, token_hash(token.encode())
