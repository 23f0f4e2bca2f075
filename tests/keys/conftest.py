from tests.cluster.conftest import cluster, new_sides, sides
from tests.console.conftest import browser

__all__ = ["browser", "cluster", "new_sides", "sides"]
