"""A real embedded ClickHouse, behind a connection that can be made to misbehave."""

import asyncio
import json
from datetime import UTC, datetime

from audit.record import Entry
from audit.spool import Spool
from audit.store import TABLE, Connection, JournalDown
from audit.verify import verify_chains
from audit.writer import JournalWriter


def now():
    return datetime.now(UTC)


def note(data, at=None, **columns):
    return Entry("note", at or now(), data, **columns)


class FaultyConnection(Connection):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.inserts = 0
        self.inserts_before_failing = float("inf")
        self.acknowledgements_to_lose = 0
        self.flowing = asyncio.Event()
        self.flowing.set()

    def fail(self, after=0):
        self.inserts_before_failing = self.inserts + after

    def mend(self):
        self.inserts_before_failing = float("inf")
        self.flowing.set()

    async def insert(self, rows):
        await self.flowing.wait()
        if self.inserts >= self.inserts_before_failing:
            raise JournalDown("it is down")
        await super().insert(rows)
        self.inserts += 1
        if self.acknowledgements_to_lose:
            self.acknowledgements_to_lose -= 1
            raise JournalDown("the acknowledgement was lost")


class Rig:
    def __init__(self, clickhouse, connection, reader, spool):
        self.clickhouse = clickhouse
        self.connection = connection
        self.reader = reader
        self.spool = spool
        self._running = []

    def writer(self, name="first"):
        writer = JournalWriter(self.connection, name, Spool(self.spool, name), now)
        self._running.append(asyncio.create_task(writer.run()))
        return writer

    async def crash(self):
        """Ends the writers with no chance to save anything."""
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def stored(self):
        """Each row's body and hash, with any repeats."""
        rows = self.clickhouse.query(f"SELECT body, hash FROM {TABLE} ORDER BY writer, seq").result_rows
        return [(body.encode(), link) for body, link in rows]

    def verified_data(self, kind="note"):
        verify_chains(rows := self.stored())
        records = (json.loads(body) for body, _ in dict.fromkeys(rows))
        return [record["data"] for record in records if record["kind"] == kind]
