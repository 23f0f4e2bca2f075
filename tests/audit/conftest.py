import asyncio

import pytest

from audit.embedded import open_embedded
from audit.query import JournalReader
from audit.store import READER_SETTINGS, TABLE, WRITER_SETTINGS, Connection
from tests.audit.rig import FaultyConnection, Rig


@pytest.fixture(scope="module")
def clickhouse(tmp_path_factory):
    """A process can have one embedded ClickHouse open, so each file closes its own."""
    client = open_embedded(str(tmp_path_factory.mktemp("journal")), {})
    yield client
    client.close()


@pytest.fixture
async def rig(clickhouse, tmp_path):
    url = f"chdb://{clickhouse.path}"
    writing, reading = FaultyConnection(url, WRITER_SETTINGS, 30), Connection(url, READER_SETTINGS, 30)
    clickhouse.command(f"DROP TABLE IF EXISTS {TABLE} SYNC")
    await writing.create_table()
    rig = Rig(clickhouse, writing, JournalReader(reading), tmp_path / "spool")
    yield rig
    await rig.crash()
    await asyncio.gather(writing.close(), reading.close())
