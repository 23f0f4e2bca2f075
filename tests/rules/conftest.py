import pytest

from tests.rules.desk import Desk


@pytest.fixture
def desk(served, http, tmp_path):
    return Desk(served, http, tmp_path)
