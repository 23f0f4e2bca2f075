"""The private key, as the database keeps it."""

from dataclasses import dataclass
from typing import Self

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from audit.signed import public_text
from audit.verify import BrokenChain
from gateway.directory.vault import Vault
from gateway.proof import tables


@dataclass(frozen=True)
class SigningKey:
    private: Ed25519PrivateKey
    # Every public key so far, oldest first. It is sealed too, so that access to the database cannot add one.
    line: list[str]

    @classmethod
    def following(cls, line: list[str]) -> Self:
        private = Ed25519PrivateKey.generate()
        return cls(private, [*line, public_text(private)])

    @classmethod
    def read(cls, connection: Connection, vault: Vault) -> Self | None:
        if (sealed := connection.execute(select(tables.signing_key.c.sealed)).scalar()) is None:
            return None
        try:
            private, line = msgspec.json.decode(
                vault.unseal_bytes(sealed) or b"", type=tuple[bytes, list[str]]
            )
        except ValueError:
            raise BrokenChain("the signing key cannot be unsealed") from None
        return cls(Ed25519PrivateKey.from_private_bytes(private), line)

    @property
    def public(self) -> str:
        return self.line[-1]

    def store(self, connection: Connection, vault: Vault) -> None:
        """In place of the one before, which is then gone."""
        sealed = vault.seal_bytes(msgspec.json.encode((self.private.private_bytes_raw(), self.line)))
        storing = insert(tables.signing_key).values(slot="current", sealed=sealed)
        connection.execute(storing.on_conflict_do_update(index_elements=["slot"], set_={"sealed": sealed}))
