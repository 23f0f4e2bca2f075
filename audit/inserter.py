"""Inserts into embedded ClickHouse through the engine's own stream.

The driver would pass the rows through a temporary file, which takes half as long again.
"""

from collections.abc import Mapping

from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import DatabaseError, error_name_from_body

from audit.disk_guard import DiskGuard
from audit.embedded import open_engine
from audit.views import TABLE

_FAILED_WRITES = b"WriteBufferFromFileDescriptorWriteFailed\t"


class Inserter:
    """Runs on the writer's thread."""

    def __init__(self, client: Client, path: str, settings: Mapping[str, int | str]) -> None:
        self._engine = open_engine(path, {**settings, "output_format_parallel_formatting": 0})
        self.guard = DiskGuard(client, TABLE, self._count_failed_writes)

    def insert(self, rows: bytes, settings: Mapping[str, str]) -> None:
        self.guard.prepare()
        clause = "".join(f" SETTINGS {name} = {value}" for name, value in settings.items())
        try:
            with self._engine.send_insert(f"INSERT INTO {TABLE}{clause}", "JSONEachRow") as stream:
                stream.append(rows)
                stream.finish()
        except RuntimeError as error:
            raise DatabaseError("the insert failed", name=error_name_from_body(str(error))) from None
        self.guard.look()

    def close(self) -> None:
        self._engine.close()

    def _count_failed_writes(self) -> int:
        # Planning a WHERE clause costs more than reading the whole table, which leaves out counts of nought.
        counts = self._engine.query("SELECT event, value FROM system.events", "TSVRaw").bytes()
        return int(counts.partition(_FAILED_WRITES)[2].partition(b"\n")[0] or 0)
