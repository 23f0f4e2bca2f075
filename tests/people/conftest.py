import asyncio

import pytest

from tests.people.firm import Firm


@pytest.fixture(scope="package")
def running_firm(tmp_path_factory):
    firm = Firm(tmp_path_factory.mktemp("firm"))
    try:
        asyncio.run(firm.open())
        yield firm
    finally:
        asyncio.run(firm.close())


@pytest.fixture
def firm(running_firm, http):
    running_firm.http = http
    return running_firm
