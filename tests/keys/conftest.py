from tests.cluster.conftest import cluster, new_sides, sides

__all__ = ["cluster", "new_sides", "sides"]
