import asyncio

import pytest

from gateway.drill.scratch import ScratchGateway
from tests.stored import released_data


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Today's `pehra up --demo` on what the first release stored. `calls` then reaches this one."""
    gateway = ScratchGateway(tmp_path_factory.mktemp("released"))
    asyncio.run(released_data.lay_out(gateway.data_dir))
    asyncio.run(gateway.start())
    yield gateway
    asyncio.run(gateway.stop())
