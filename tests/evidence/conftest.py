from tests.audit.conftest import clickhouse, rig

__all__ = ["clickhouse", "rig"]
