import itertools

import pytest
import pytest_asyncio

from gateway.drill.rig.cluster import Cluster
from tests.approvals.rig import until_each
from tests.cluster.conftest import new_sides, sides

__all__ = ["new_sides", "sides"]


@pytest_asyncio.fixture(scope="package", loop_scope="package")
async def cluster():
    async with Cluster(50, {"broker_timeout_seconds": 4}) as rig:
        rig.unused_clients = itertools.count(3)
        yield rig


@pytest.fixture
def watched(new_sides):
    """Gives a new client, whose orders above Rs 1 lakh are held."""

    async def watched():
        sides = new_sides()
        await sides[0].set_limits(approval_value="1 lakh")
        await until_each(
            sides,
            f"/v1/clients/{sides[0].id}/limits",
            lambda found: "'100000.00'" in str(found),
        )
        return sides

    return watched
