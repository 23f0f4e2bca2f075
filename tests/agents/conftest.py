import pytest


@pytest.fixture(scope="package")
def served(serving):
    yield from serving({"demo_clients": 50})
