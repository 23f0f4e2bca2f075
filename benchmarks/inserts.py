"""The yardstick for latency: idle one-row inserts into the journal's own table, with its own settings."""

import asyncio
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from clickhouse_connect.driver import Client

from audit.embedded import open_embedded
from audit.record import Chain, Entry
from audit.store import WRITER_SETTINGS, Connection, insert_by_driver
from benchmarks.load import LONE_PAUSE_SECONDS

DECISION_BYTES = 2_500
WARMING_INSERTS = 5


@dataclass
class Inserts:
    """Timed in two ways: by ClickHouse's driver, and as the gateway does it, with its check of the disk."""

    client: Client
    connection: Connection
    chain: Chain = field(default_factory=lambda: Chain("w"))
    by_driver: list[float] = field(default_factory=list)
    as_gateway: list[float] = field(default_factory=list)

    async def time(self, count: int) -> None:
        for turn in range(2 * (WARMING_INSERTS + count)):
            entry = Entry("decision", datetime.now(UTC), "x" * DECISION_BYTES, "DEMO1", refs=["a", "b"])
            row, started = self.chain.seal(entry), time.perf_counter()
            if turn % 2:
                await self.connection.insert(row)
            else:
                insert_by_driver(self.client, row)
            if turn >= 2 * WARMING_INSERTS:
                (self.as_gateway if turn % 2 else self.by_driver).append(time.perf_counter() - started)
            await asyncio.sleep(LONE_PAUSE_SECONDS)


@asynccontextmanager
async def open_inserts(folder: Path) -> AsyncIterator[Inserts]:
    tempfile.tempdir = str(folder)
    connection = Connection(f"chdb://{folder}/inserts", WRITER_SETTINGS, 30)
    await connection.create_table()
    try:
        with closing(open_embedded(f"{folder}/inserts", WRITER_SETTINGS)) as client:
            yield Inserts(client, connection)
    finally:
        await connection.close()
