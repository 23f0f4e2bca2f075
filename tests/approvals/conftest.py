import itertools

import pytest_asyncio

from gateway.drill.rig.cluster import Cluster
from tests.cluster.conftest import new_sides, sides  # noqa: F401


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def cluster():
    async with Cluster(50, {"broker_timeout_seconds": 4}) as rig:
        rig.unused_clients = itertools.count(3)
        yield rig
