"""Writes that wait for a quorum of replicas, and reads that see them on any replica."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import DatabaseError

from audit.schema import check_engine
from audit.views import TABLE

_QUORUM = "insert_quorum"
_WITH_A_QUORUM = {
    # Or one process's insert would be refused while another's is waiting.
    "insert_quorum_parallel": 1,
    # After this, ClickHouse says that the insert's status is unknown, and the writer repeats it.
    "insert_quorum_timeout": 5_000,
    "insert_deduplicate": 0,
}


def with_quorum(url: str, quorum: int | None) -> str:
    """Every connection is made from this URL, so none can miss the quorum."""
    if not quorum:
        return url
    parts = urlsplit(url)
    return parts._replace(query=urlencode(dict(parse_qsl(parts.query)) | {_QUORUM: quorum})).geturl()


def client_options(url: str, settings: Mapping[str, int | str]) -> dict[str, Any]:
    """The driver takes no settings from a URL, and picks TLS by the port whatever the scheme says."""
    parts = urlsplit(url)
    options = dict(parse_qsl(parts.query))
    quorum = options.pop(_QUORUM, None)
    return {
        "dsn": parts._replace(query=urlencode(options)).geturl(),
        "secure": parts.scheme == "https",
        "settings": {**settings, **({**_WITH_A_QUORUM, _QUORUM: quorum} if quorum else {})},
    }


def quorum_of(client: Client) -> int:
    """`auto` does not count, since a majority of one replica is that replica."""
    given = str(client.get_client_setting(_QUORUM))
    return int(given) if given.isdecimal() else 0


def catch_up(client: Client, query: str) -> None:
    """Before a read of the journal, waits until this replica holds all that has been acknowledged.

    `select_sequential_consistency` would not do: it does not work with parallel quorum inserts.
    """
    if TABLE in query and not query.startswith("EXISTS") and (quorum := quorum_of(client)):
        try:
            client.command(f"SYSTEM SYNC REPLICA {TABLE} LIGHTWEIGHT")
        except DatabaseError:
            check_engine(client, quorum)
            raise
