"""Makes the journal's table and views, and refuses a table that would not keep what it acknowledges.

`quorum` is how many replicas must hold an insert, or 0 for a table that is not replicated.
"""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress

import structlog
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import DatabaseError

from audit.views import KEY_ID, TABLE, VIEWS

COLUMNS = """
    at DateTime64(6, 'UTC') CODEC(Delta, LZ4),
    writer LowCardinality(String),
    seq UInt64 CODEC(Delta, LZ4),
    kind LowCardinality(String),
    client_id String,
    order_id String,
    decision_id String,
    verdict LowCardinality(String),
    symbol String,
    algo_id String,
    strategy_id String,
    codes Array(String),
    refs Array(String),
    body String CODEC(ZSTD(1)),
    hash String,
    INDEX by_seq seq TYPE minmax GRANULARITY 1,
    INDEX by_order order_id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_decision decision_id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_ref refs TYPE bloom_filter(0.001) GRANULARITY 1"""
LAYOUT = "PARTITION BY toYYYYMM(at) ORDER BY (at, writer, seq)"
# An index lets a search for a rare value skip most of the journal. A part older than its index is read whole.
# The key has no column, since working one out from the body would slow every order's insert.
_SEARCHED = {
    **{f"by_{column}": column for column in ("client_id", "symbol", "algo_id", "strategy_id", "codes")},
    "by_key": KEY_ID,
}
_INDEXES = [f"{name} {text} TYPE bloom_filter(0.001) GRANULARITY 1" for name, text in _SEARCHED.items()]
_REPLICATED = f"ReplicatedMergeTree('/clickhouse/tables/{{shard}}/{{database}}/{TABLE}', '{{replica}}')"
_REPLICATED_ENGINES = ("ReplicatedMergeTree", "SharedMergeTree")

# A merge drops the parts that it replaces, so its result is synced too.
# De-duplication stays off: after a crash it can acknowledge a repeated insert and store nothing.
# Readers de-duplicate by writer and sequence number instead.
_DURABLE = {
    "fsync_after_insert": 1,
    "fsync_part_directory": 1,
    "min_rows_to_fsync_after_merge": 1,
    "non_replicated_deduplication_window": 0,
}
# The other replicas fetch a part, and `fsync_after_insert` does not cover a fetch.
_DURABLE_ON_REPLICAS = {"min_compressed_bytes_to_fsync_after_fetch": 1, "replicated_deduplication_window": 0}
# These keep hundreds of small inserts a second from leaving gigabytes of dead parts, and merges from
# holding much memory. An older server lacks some, and gets those that it has.
_TUNED = {
    "group_fsync_before_insert_finish": 0,
    "min_bytes_for_full_part_storage": 10_485_760,
    "min_parts_to_merge_at_once": 20,
    # Long enough for the disk guard to keep the sources of a damaged merge.
    "old_parts_lifetime": 4,
    "cleanup_delay_period": 1,
    "max_cleanup_delay_period": 5,
    "cleanup_delay_period_random_add": 1,
    "index_granularity": 2_048,
    "merge_max_block_size": 1_024,
}
# A replica that is behind may still have to fetch a part that a merge has replaced.
_TUNED_ON_REPLICAS = {"old_parts_lifetime": 30}

_ASK_THE_OWNER = "Run `pehra migrate` as the database's owner"

log = structlog.get_logger()


class UnfitTable(Exception):
    """Its text quotes no row and no address, so anyone may be shown it."""


def prepare(client: Client, quorum: int) -> None:
    """Alters nothing that is up to date, so a user who may only insert and select can run it too."""
    if not _definition(client):
        try:
            known = client.raw_query("SELECT name FROM system.merge_tree_settings", fmt="TSVRaw")
            client.command(creation(quorum, set(known.decode().split())))
        except DatabaseError as error:
            cause = getattr(error, "name", None)
            raise UnfitTable(f"its table could not be made ({cause}). {_ASK_THE_OWNER}") from None
    check_engine(client, quorum)
    _make_durable(client, quorum)
    _add_aids(client)


def creation(quorum: int, known_settings: set[str]) -> str:
    """With every index, since a replica that joins later must describe the table as the others have it."""
    tuned = _TUNED | (_TUNED_ON_REPLICAS if quorum else {})
    settings = _durable(quorum) | {name: value for name, value in tuned.items() if name in known_settings}
    indexes = "".join(f", INDEX {index}" for index in _INDEXES)
    return (
        f"CREATE TABLE IF NOT EXISTS {TABLE} ({COLUMNS}{indexes}) "
        f"ENGINE = {_REPLICATED if quorum else 'MergeTree'} {LAYOUT} SETTINGS {_listed(settings)}"
    )


def check_engine(client: Client, quorum: int) -> None:
    """ClickHouse ignores a quorum on a table that is not replicated, and acknowledges the insert."""
    engine = _definition(client).partition(" ")[0].partition("(")[0]
    if engine not in ("", "MergeTree", *_REPLICATED_ENGINES):
        raise UnfitTable("its table is neither a MergeTree nor a ReplicatedMergeTree, so it may drop records")
    if quorum and engine == "MergeTree":
        raise UnfitTable("PEHRA_CLICKHOUSE_QUORUM is set, but its table is not replicated")
    if not quorum and engine in _REPLICATED_ENGINES:
        raise UnfitTable("its table is replicated, but PEHRA_CLICKHOUSE_QUORUM is not set")


def _make_durable(client: Client, quorum: int) -> None:
    def lacking() -> dict[str, int]:
        present = _definition(client).rpartition(" SETTINGS ")[2].split(", ")
        return {name: value for name, value in _durable(quorum).items() if f"{name} = {value}" not in present}

    if wanted := lacking():
        with suppress(DatabaseError):
            client.command(f"ALTER TABLE {TABLE} MODIFY SETTING {_listed(wanted)}")
        if wanted := lacking():
            raise UnfitTable(f"its table lacks the settings {_listed(wanted)}. {_ASK_THE_OWNER}")


def _durable(quorum: int) -> dict[str, int]:
    return _DURABLE | (_DURABLE_ON_REPLICAS if quorum else {})


def _definition(client: Client) -> str:
    """The engine with its keys and settings. Empty if there is no table."""
    query = f"SELECT engine_full FROM system.tables WHERE database = currentDatabase() AND name = '{TABLE}'"  # noqa: S608
    return client.raw_query(query, fmt="TSVRaw").decode().strip()


def _listed(settings: Mapping[str, int]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in settings.items())


def _add_aids(client: Client) -> None:
    """Orders need none of these, so a user who may not make them can still trade."""
    query = "SELECT create_table_query FROM system.tables WHERE database = currentDatabase()"
    present = client.raw_query(query, fmt="TSVRaw")
    for sign, statement in aids():
        if sign.encode() not in present:
            try:
                client.command(statement)
            except DatabaseError as error:
                log.warning("journal_aid_not_made", aid=sign, cause=getattr(error, "name", None))


def aids() -> Iterator[tuple[str, str]]:
    """Each as the text that shows it to be there, and the statement that makes it."""
    for index in _INDEXES:
        yield f"INDEX {index}", f"ALTER TABLE {TABLE} ADD INDEX IF NOT EXISTS {index}"
    for name, query in VIEWS.items():
        # The comment tells a later version whether the view is already its own.
        stamp = f"{name} {hashlib.sha256(query.encode()).hexdigest()[:16]}"
        yield stamp, f"CREATE OR REPLACE VIEW {name} AS ({query}) COMMENT '{stamp}'"
