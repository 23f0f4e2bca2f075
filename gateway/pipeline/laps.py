"""Where a request's time went."""

from time import perf_counter
from typing import Literal

# In the path's order. `turn` is the wait for fresh facts and for the client's earlier requests.
Stage = Literal["turn", "facts", "policy", "reserve", "journal", "gate", "broker", "settle"]


class Laps:
    """A request that is decided again passes some stages twice, and a denied one stops early."""

    __slots__ = ("ends", "started")

    def __init__(self) -> None:
        self.started = perf_counter()
        self.ends: list[tuple[Stage, float]] = []

    def end(self, stage: Stage) -> None:
        self.ends.append((stage, perf_counter()))
