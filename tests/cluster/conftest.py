"""Two gateway processes on shared stores, for a whole file. Its tests run in the loop that carries the proxies."""

import itertools
import os

import pytest
import pytest_asyncio

from gateway.drill.rig.cluster import Cluster
from tests.account import Account

CLIENTS = 24


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def cluster():
    # Long enough that a busy machine does not turn a reply into an unknown outcome.
    settings = {"broker_timeout_seconds": 4}
    async with Cluster(
        CLIENTS, settings, clickhouse_url=os.environ.get("PEHRA_TEST_CLICKHOUSE_URL") or None
    ) as rig:
        rig.unused_clients = itertools.count(3)
        yield rig


@pytest.fixture
def new_sides(cluster):
    def new_sides():
        number = next(cluster.unused_clients)
        return [Account(calls, number) for calls in cluster.calls]

    return new_sides


@pytest.fixture
def sides(new_sides):
    """One unused client, as seen through each of the two processes."""
    return new_sides()
