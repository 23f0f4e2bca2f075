"""A connection to ClickHouse, on a thread of its own."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

import clickhouse_connect
from clickhouse_connect.driver import Client

from audit import replicas, schema
from audit.disk_guard import LOOK_SECONDS, DiskFailed
from audit.embedded import open_embedded
from audit.inserter import Inserter
from audit.views import TABLE as TABLE

WRITER_SETTINGS: dict[str, int | str] = {
    "async_insert": 0,
    "input_format_parallel_parsing": 0,
    "input_format_skip_unknown_fields": 1,
    "date_time_input_format": "best_effort",
    "max_threads": 1,
}
READER_SETTINGS = {"max_threads": 1, "max_execution_time": 20, "max_memory_usage": 1 << 30}
# Left on, it opens every part before it asks an index, which costs a lookup by ID more than the rest together.
_LATE_INDEXES = "use_skip_indexes_on_data_read"
_INDEX_ON_INSERT = "materialize_skip_indexes_on_insert"
_SMALL_INSERT_BYTES = 1 << 20
_LIMITS = ("TIMEOUT_EXCEEDED", "TOO_SLOW", "MEMORY_LIMIT_EXCEEDED")

Value = TypeVar("Value")


class JournalDown(Exception):
    """ClickHouse failed, was too slow, or gave an answer that is not ClickHouse's."""


class OverLimit(JournalDown):
    """ClickHouse stopped a query at its limit of time or memory."""


class Connection:
    """The client blocks, and a query holds up whatever shares its client. So each user gets its own."""

    def __init__(self, url: str, settings: Mapping[str, int | str], timeout_seconds: float) -> None:
        self._url = url
        self._settings = dict(settings)
        self._timeout_seconds = timeout_seconds
        self._embedded = url.startswith("chdb:")
        self._client: Client | None = None
        self._thread = ThreadPoolExecutor(1, "journal")
        self._inserter: Inserter | None = None
        self._watching: asyncio.Task[None] | None = None

    def create_table(self) -> asyncio.Future[None]:
        return self._run(_create_table)

    def insert(self, rows: bytes) -> asyncio.Future[None]:
        if not self._embedded:
            return self._run(lambda client: insert_by_driver(client, rows))
        if self._watching is None:
            self._watching = asyncio.create_task(self._watch_merges())
        return self._run(lambda client: self._inserter_of(client).insert(rows, _sparing(client, rows)))

    async def lines(
        self, column: str, query: str, parameters: Mapping[str, object] | None = None
    ) -> list[bytes]:
        """Run a query of that one column, whose values hold no line break."""

        def read(client: Client) -> bytes:
            replicas.catch_up(client, query)
            return client.raw_query(query, dict(parameters or {}), fmt="TSVRawWithNames")

        reading = self._run(read)
        try:
            async with asyncio.timeout(self._timeout_seconds):
                lines = (await reading).splitlines()
        except TimeoutError:
            raise JournalDown(f"no answer within {self._timeout_seconds:g} seconds") from None
        # Without the heading, a proxy's blank page would read as no records.
        if lines[:1] != [column.encode()]:
            raise JournalDown("the answer did not come from ClickHouse")
        return lines[1:]

    async def command(self, statement: str) -> None:
        await self._run(lambda client: client.command(statement))

    def close(self) -> asyncio.Future[None]:
        if self._watching:
            self._watching.cancel()
        return asyncio.wrap_future(self._thread.submit(self._close))

    def _close(self) -> None:
        if self._inserter:
            self._inserter.close()
        if self._client:
            self._client.close()

    def _inserter_of(self, client: Client) -> Inserter:
        self._inserter = self._inserter or Inserter(client, self._url.removeprefix("chdb://"), self._settings)
        return self._inserter

    async def _watch_merges(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            # Damage that is found here fails the next insert, unless it has been repaired by then.
            with suppress(JournalDown):
                await self._run(lambda client: self._inserter_of(client).guard.patrol())

    def _run(self, work: Callable[[Client], Value]) -> asyncio.Future[Value]:
        return asyncio.get_running_loop().run_in_executor(self._thread, self._on_thread, work)

    def _on_thread(self, work: Callable[[Client], Value]) -> Value:
        try:
            self._client = self._client or _tuned(self._connect())
            return work(self._client)
        except JournalDown:
            raise
        except (DiskFailed, schema.UnfitTable) as error:
            raise JournalDown(str(error)) from None
        except Exception as error:  # noqa: BLE001 - The driver raises many kinds, and all mean the same here.
            # The driver's own text can quote a row or the server's address.
            cause = getattr(error, "name", None) or type(error).__name__
            failure = OverLimit if cause in _LIMITS else JournalDown
            raise failure(f"ClickHouse failed ({cause})") from None

    def _connect(self) -> Client:
        if self._embedded:
            return open_embedded(self._url.removeprefix("chdb://"), self._settings)
        return clickhouse_connect.get_client(
            **replicas.client_options(self._url, self._settings),
            connect_timeout=2,
            send_receive_timeout=int(self._timeout_seconds) + 1,
            query_retries=0,
            autogenerate_session_id=False,
        )


def insert_by_driver(client: Client, rows: bytes) -> None:
    receipt = client.raw_insert(TABLE, insert_block=rows, settings=_sparing(client, rows), fmt="JSONEachRow")
    # A proxy's error page can come with status 200. Only ClickHouse sends the summary.
    if "written_rows" not in receipt.summary:
        raise JournalDown("the insert's acknowledgement did not come from ClickHouse")


def _tuned(client: Client) -> Client:
    if (setting := client.server_settings.get(_LATE_INDEXES)) and not setting.readonly:
        client.set_client_setting(_LATE_INDEXES, 0)
    return client


def _sparing(client: Client, rows: bytes) -> dict[str, str]:
    """An order does not wait for indexes. A small part gets them when it is merged."""
    setting = client.server_settings.get(_INDEX_ON_INSERT)
    if len(rows) > _SMALL_INSERT_BYTES or not setting or setting.readonly:
        return {}
    return {_INDEX_ON_INSERT: "0"}


def _create_table(client: Client) -> None:
    schema.prepare(client, replicas.quorum_of(client))
