from tests.audit.conftest import clickhouse, rig
from tests.gate.conftest import inside
from tests.rules.conftest import desk

__all__ = ["clickhouse", "desk", "inside", "rig"]
