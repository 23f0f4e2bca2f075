import pytest

from tests.trading.desk import Desk


@pytest.fixture
def desk(served, calls):
    return Desk(served, calls)
