"""The rig's own way into a ClickHouse database, which no fault stands in."""

import base64
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

import aiohttp
import msgspec

from audit.store import TABLE
from gateway.drill.oracle.evidence import Stored
from gateway.drill.rig.proxy import Host
from gateway.ids import new_id

# Stamped by ClickHouse, so that the oracle need not take the gateway's word for when a record was stored.
ADD_STORED_AT = f"ALTER TABLE {TABLE} ADD COLUMN IF NOT EXISTS stored_at DateTime64(6) MATERIALIZED now64(6)"

_decode_rows = msgspec.json.Decoder(Stored).decode_lines


@dataclass(frozen=True)
class JournalDatabase:
    session: aiohttp.ClientSession
    server_url: str
    name: str

    @property
    def host(self) -> Host:
        parts = urlsplit(self.server_url)
        tls = parts.scheme == "https"
        return Host(parts.hostname or "", parts.port or (8443 if tls else 8123), tls)

    def url_at(self, address: str) -> str:
        credentials, at, _ = urlsplit(self.server_url).netloc.rpartition("@")
        return f"http://{credentials}{at}{address}/{self.name}"

    async def create(self) -> None:
        await self.run(f"CREATE DATABASE {self.name}")

    async def drop(self) -> None:
        await self.run(f"DROP DATABASE IF EXISTS {self.name} SYNC")

    async def empty(self) -> None:
        """Swaps in an empty table at one instant. The old one is kept aside for the oracle."""
        journal = f"{self.name}.{TABLE}"
        aside = f"{journal}_{new_id()}"
        await self.run(f"CREATE TABLE {aside} AS {journal}")
        await self.run(f"EXCHANGE TABLES {aside} AND {journal}")

    async def remove_table(self) -> None:
        await self.run(f"RENAME TABLE {self.name}.{TABLE} TO {self.name}.{TABLE}_{new_id()}")

    async def put_back(self) -> bool:
        """Copies in what was set aside, as whole parts, which keep their times of arrival."""
        aside = await self.run(
            "SELECT DISTINCT table, partition_id FROM system.parts "  # noqa: S608
            f"WHERE active AND database = '{self.name}' AND match(table, '^{TABLE}_[0-9a-f]+$') FORMAT TSV"
        )
        for table, partition in map(str.split, aside.decode().splitlines()):
            await self.run(
                f"ALTER TABLE {self.name}.{TABLE} ATTACH PARTITION ID '{partition}' FROM {self.name}.{table}"
            )
        return bool(aside)

    async def records(self) -> list[Stored]:
        """All that was ever stored, in order of writer and sequence number."""
        return _decode_rows(
            await self.run(
                "SELECT body, hash, toUnixTimestamp64Micro(stored_at) / 1e6 AS stored "  # noqa: S608
                f"FROM merge('{self.name}', '^{TABLE}') ORDER BY writer, seq FORMAT JSONEachRow"
            )
        )

    async def run(self, statement: str) -> bytes:
        parts, host = urlsplit(self.server_url), self.host
        credentials = f"{unquote(parts.username or 'default')}:{unquote(parts.password or '')}"
        headers = {"Authorization": f"Basic {base64.b64encode(credentials.encode()).decode()}"}
        url = f"{parts.scheme}://{host.name}:{host.port}/"
        async with self.session.post(url, data=statement.encode(), headers=headers) as reply:
            body = await reply.read()
        if reply.status != 200:
            raise RuntimeError(f"ClickHouse refused `{statement}`: {body[:300].decode(errors='replace')}")
        return body
