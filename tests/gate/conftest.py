import pytest

from tests.gate.inside import Inside


@pytest.fixture
def inside(served, calls):
    return Inside(served, calls)
