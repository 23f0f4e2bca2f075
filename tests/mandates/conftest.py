from tests.approvals.conftest import cluster, new_sides, sides  # noqa: F401
