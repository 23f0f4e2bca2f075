"""One-time links that carry a sign-in from the shell into a browser."""

import secrets
from dataclasses import dataclass

from sqlalchemy import BigInteger, Column, Connection, Table, Text, delete, insert

from gateway.clock import Clock
from gateway.console.cookies import ROOT
from gateway.directory.database import Database
from gateway.directory.people import token_hash
from gateway.directory.tables import metadata, required
from gateway.directory.vault import Vault

LIFE_MS = 2 * 60_000
# A demo prints its link before its reader has got to the end of the story.
DEMO_LIFE_MS = 60 * 60_000

console_links = Table(
    "console_links",
    metadata,
    Column("code_sha256", Text, primary_key=True),
    Column("caller", Text, nullable=False, unique=True),
    Column("sealed_token", Text, nullable=False, info={"sealed": True}),
    required("expires_ms", BigInteger),
)


@dataclass(frozen=True)
class Links:
    database: Database
    vault: Vault
    clock: Clock
    life_ms: int

    async def make(self, caller: str, token: bytes) -> str:
        """The link's path. It replaces the caller's last one, and opens their present session and no new one."""
        code, now_ms = "pehra_link_" + secrets.token_urlsafe(32), self.clock.now_ms()
        row = token_hash(code.encode()), caller, self.vault.seal_bytes(token), now_ms + self.life_ms

        def store(connection: Connection) -> None:
            is_over = (console_links.c.expires_ms <= now_ms) | (console_links.c.caller == caller)
            connection.execute(delete(console_links).where(is_over))
            connection.execute(insert(console_links).values(row))

        await self.database.run(store)
        return f"{ROOT}/enter?code={code}"

    async def spend(self, code: str) -> bytes | None:
        taking = (
            delete(console_links)
            .where(console_links.c.code_sha256 == token_hash(code.encode()))
            .where(console_links.c.expires_ms > self.clock.now_ms())
            .returning(console_links.c.sealed_token)
        )
        sealed = await self.database.run(lambda connection: connection.execute(taking).scalar())
        return self.vault.unseal_bytes(sealed) if sealed else None
