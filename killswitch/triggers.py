"""When a kill engages by itself. Pure functions from figures to a trip."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from killswitch.switch import Mode

RUNAWAY_WINDOW_SECONDS = 60


@dataclass(frozen=True)
class Trip:
    mode: Mode
    reason: str
    figures: dict[str, int | str]


@dataclass(frozen=True)
class RunawayThreshold:
    """Both must be reached, so that neither one large burst nor a slow trickle trips."""

    strikes: int
    seconds: int


def loss_trip(realised: int, unrealised: int, loss_limit: int, show: Callable[[int], str]) -> Trip | None:
    """The profits are the day's, in the same unit as the limit. `show` writes an amount for the record."""
    loss = -(realised + unrealised)
    if loss < loss_limit:
        return None
    amounts = {"loss": loss, "limit": loss_limit, "realised": realised, "unrealised": unrealised}
    figures: dict[str, int | str] = {name: show(amount) for name, amount in amounts.items()}
    return Trip("exits_only", "The day's loss reached its limit.", figures)


def runaway_trip(strikes: Mapping[tuple[int, str], int], threshold: RunawayThreshold) -> Trip | None:
    """`strikes` counts rate denials, repeats and rejections in the window, by second and kind."""
    total = sum(strikes.values())
    seconds = len({second for second, _ in strikes})
    if total < threshold.strikes or seconds < threshold.seconds:
        return None
    by_kind: dict[str, int] = {}
    for (_, kind), count in strikes.items():
        by_kind[kind] = by_kind.get(kind, 0) + count
    figures: dict[str, int | str] = {
        **by_kind,
        "strikes": total,
        "strikes_limit": threshold.strikes,
        "seconds": seconds,
        "seconds_limit": threshold.seconds,
    }
    return Trip("freeze", "The key's program looks like a runaway.", figures)
