"""Embedded ClickHouse ignores a failed write: it acknowledges the insert, or ends the merge, with a part cut short.

It does count such writes. So the count is read after every insert, and once a second for merges.
"""

import os
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from clickhouse_connect.driver import Client

LOOK_SECONDS = 1.0
TRIAL_BYTES = 4 * 1024 * 1024
# A part's time is in whole seconds, and a merge can have begun well before its failure is seen.
MARGIN_SECONDS = 600


class DiskFailed(Exception):
    """Nothing may be acknowledged until the damage has been put right."""


class _Part(NamedTuple):
    name: str
    path: str
    active: bool
    level: int
    rows: int
    partition: str
    first: int
    last: int

    def covers(self, other: "_Part") -> bool:
        is_within = (
            self.partition == other.partition and self.first <= other.first and other.last <= self.last
        )
        return is_within and self.level > other.level


class DiskGuard:
    """Runs on the writer's thread."""

    def __init__(self, client: Client, table: str, count_failed_writes: Callable[[], int]) -> None:
        self.is_damaged = False
        self._client = client
        self._table = table
        self._count_failed_writes = count_failed_writes
        # The count is the whole process's, so it need not start at nought.
        self._failed_writes = count_failed_writes()
        self._sound_at = time.time()
        # For each damaged merge, the parts that it was made from.
        self._sources: dict[str, list[_Part]] = {}

    def prepare(self) -> None:
        """Before an insert."""
        if self.is_damaged:
            self.repair()

    def patrol(self) -> None:
        """Between inserts, for the sake of merges."""
        if self.is_damaged:
            self.repair()
        else:
            self.look()

    def look(self) -> None:
        """Raises if any write has failed since the last look."""
        failed_writes = self._count_failed_writes()
        if failed_writes != self._failed_writes:
            self._failed_writes, self.is_damaged = failed_writes, True
            self._client.command(f"SYSTEM STOP MERGES {self._table}")
            self._find_damage()
            raise DiskFailed("the disk refused a write")
        if not self.is_damaged:
            self._sound_at = time.time()

    def repair(self) -> None:
        """A damaged insert is repeated by the writer. A damaged merge is replaced by its sources."""
        damaged = self._find_damage()
        _try_the_disk()
        for part in damaged:
            sources = self._sources.get(part.name, [])
            if part.level and sum(source.rows for source in sources) < part.rows:
                raise DiskFailed(f"a failed write has damaged stored records, in part {part.name}")
            for source in sources:
                if _detached(source).exists():
                    self._client.command(f"ALTER TABLE {self._table} ATTACH PART '{source.name}'")
            self._client.command(f"ALTER TABLE {self._table} DETACH PART '{part.name}'")
        self.look()
        self._client.command(f"SYSTEM START MERGES {self._table}")
        self.is_damaged, self._sources = False, {}

    def _find_damage(self) -> list[_Part]:
        """Also keeps a damaged merge's sources, which ClickHouse is about to delete."""
        found = self._client.query(
            "SELECT name, path, active, level, rows, partition_id, min_block_number, max_block_number "
            "FROM system.parts WHERE table = {table:String} AND rows > 0 "
            "AND (NOT active OR toUnixTimestamp(modification_time) >= {since:UInt32})",
            {"table": self._table, "since": int(self._sound_at) - MARGIN_SECONDS},
        )
        parts = [_Part(*row) for row in found.result_rows]
        damaged = [part for part in parts if part.active and not self._is_whole(part)]
        for merged in (part for part in damaged if part.name not in self._sources):
            within = [part for part in parts if merged.covers(part)]
            sources = [part for part in within if not any(other.covers(part) for other in within)]
            for source in sources:
                shutil.rmtree(_detached(source), ignore_errors=True)
                shutil.copytree(source.path, _detached(source), copy_function=os.link)
            self._sources[merged.name] = sources
        return damaged

    def _is_whole(self, part: _Part) -> bool:
        check = f"CHECK TABLE {self._table} PART '{part.name}' SETTINGS check_query_single_value_result = 1"
        return bool(self._client.raw_query(check, fmt="TSVRaw") == b"1\n")


def _detached(part: _Part) -> Path:
    return Path(part.path).parent / "detached" / part.name


def _try_the_disk() -> None:
    """Each insert tried on a disk that is still failing would leave one more damaged part."""
    try:
        with tempfile.TemporaryFile() as file:
            file.write(bytes(TRIAL_BYTES))
    except OSError:
        raise DiskFailed("the disk still refuses writes") from None
