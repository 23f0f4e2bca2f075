"""Historical simulation: what today's positions would have made on each recent day."""

from collections.abc import Mapping, Sequence
from datetime import date
from operator import itemgetter
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from brokers.money import Money

Scenarios: TypeAlias = NDArray[np.float64]

SCENARIOS_MAX = 500
RETURNS_MIN = 250
AGE_DAYS_MAX = 10
LATE_START_DATES_MAX = 5
# Commodities trade on about 5% more dates than shares do, which is no fault in a share's history.
MISSING_SHARE_MAX = 0.10
# A bonus of one for two leaves 0.67 of the price. A smaller one stays in, and overstates a buyer's risk.
SPLIT_RATIO = 0.70
CONSOLIDATION_RATIO = 1.80


class _History(NamedTuple):
    returns: Scenarios
    doubt: str | None


class Returns:
    """Each scenario is one market date: a date up to `today` on which any underlying has a close.

    An underlying is worked out when first used, so `closes` must not change afterwards.
    """

    def __init__(self, closes: Mapping[str, Sequence[tuple[str, Money]]], today: str) -> None:
        self._closes = closes
        self._today = date.fromisoformat(today)
        dates: set[str] = set()
        for series in closes.values():
            dates.update(map(itemgetter(0), series))
        # The oldest date only supplies the first return's starting price.
        self._dates = sorted(day for day in dates if day <= today)[-SCENARIOS_MAX - 1 :]
        self._count = max(len(self._dates) - 1, 0)
        self._histories: dict[str, _History] = {}
        self._no_history = _History(np.zeros(self._count), "it has no price history")

    def doubt(self, underlying: str) -> str | None:
        """Why the figures for this underlying cannot be trusted, if there is a reason."""
        return self._history(underlying).doubt

    def scenarios(self, weights: Mapping[str, int]) -> Scenarios:
        """The profit on each date, for the signed money held in each underlying."""
        profits = np.zeros(self._count)
        for underlying, weight in weights.items():
            profits += self._history(underlying).returns * float(weight)
        return profits

    def shifted(self, scenarios: Scenarios, underlying: str, added: int) -> Scenarios:
        """A new array, so that `scenarios` can be kept for the next order."""
        profits = self._history(underlying).returns * float(added)
        profits += scenarios
        return profits

    @staticmethod
    def measures(scenarios: Scenarios) -> tuple[Money, Money]:
        """One-day 99% VaR and expected shortfall: the least and the mean loss of the worst 1% of dates."""
        count = _tail_count(len(scenarios))
        if not count:
            return 0, 0
        ordered = scenarios.copy()
        ordered.partition(count - 1)
        worst = ordered[:count].tolist()
        return max(round(-worst[-1]), 0), max(round(-sum(worst) / count), 0)

    def _history(self, underlying: str) -> _History:
        history = self._histories.get(underlying)
        if history is None:
            if underlying not in self._closes:
                return self._no_history
            history = self._histories[underlying] = self._work_out(self._closes[underlying])
        return history

    def _work_out(self, series: Sequence[tuple[str, Money]]) -> _History:
        today = self._today.isoformat()
        closes = {day: close for day, close in series if close > 0 and day <= today}
        if not closes:
            return self._no_history
        prices = np.array([closes.get(day, 0) for day in self._dates], dtype=np.float64)
        known = np.flatnonzero(prices)
        # A move across a gap falls whole on the date that ends the gap, so none of it is lost.
        ratios, ends = prices[known[1:]] / prices[known[:-1]], known[1:]
        is_real = (ratios >= SPLIT_RATIO) & (ratios <= CONSOLIDATION_RATIO)
        returns = np.zeros(self._count)
        returns[ends[is_real] - 1] = ratios[is_real] - 1
        doubts = (
            self._doubt_of_age(max(closes)),
            self._doubt_of_length(len(ratios), int(known[0]) if len(known) else 0),
            _doubt_of_jumps([self._dates[end] for end in ends[~is_real]]),
        )
        return _History(returns, "; ".join(filter(None, doubts)) or None)

    def _doubt_of_age(self, last: str) -> str | None:
        age = (self._today - date.fromisoformat(last)).days
        return f"its price history ends on {last}, {age} days ago" if age > AGE_DAYS_MAX else None

    def _doubt_of_length(self, own: int, dates_late: int) -> str | None:
        if own < RETURNS_MIN:
            return f"its price history is too short, with {own} of the {RETURNS_MIN} daily returns needed"
        # A date without a price counts as no move. It hides that date's loss, and can widen the tail.
        is_diluted = _tail_count(own) < _tail_count(self._count)
        if is_diluted or dates_late > LATE_START_DATES_MAX or own < self._count * (1 - MISSING_SHARE_MAX):
            return f"it has prices for {own} of the last {self._count} market dates, so losses may be understated"
        return None


def _doubt_of_jumps(dates: list[str]) -> str | None:
    if not dates:
        return None
    named = ", ".join(dates[-3:]) + (f" and {len(dates) - 3} earlier dates" if len(dates) > 3 else "")
    return f"its price jumps on {named} like an unadjusted split or bonus, so that return is left out"


def _tail_count(scenario_count: int) -> int:
    """1% of the scenarios, rounded up."""
    return (scenario_count + 99) // 100
