"""A client's value at risk, before and with an order."""

from collections import OrderedDict
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from numpy import ndarray

from brokers.money import Money
from gateway.book.valuation import Valuation
from gateway.risk.history import Returns

DOUBTS_GIVEN_MAX = 5
# Each takes over 4 KB. A client who is not among them has its scenarios worked out again at its next order.
PORTFOLIOS_KEPT = 2_000


class Measures(NamedTuple):
    var: Money
    shortfall: Money
    var_after: Money
    shortfall_after: Money
    doubts: list[str]


@dataclass
class _Portfolio:
    returns: Returns
    moved: set[str]
    weights: dict[str, Money]
    scenarios: ndarray
    doubts: dict[str, str]
    measures: tuple[Money, Money] | None = None


class PortfolioRisk:
    """Keeps each client's scenarios, so that an order adds one underlying's worth and not the whole portfolio's."""

    def __init__(self) -> None:
        self._portfolios: OrderedDict[str, _Portfolio] = OrderedDict()

    def measure(
        self, client_id: str, valuation: Valuation, returns: Returns, underlying: str, after: Money
    ) -> Measures:
        held = self.current(client_id, valuation, returns)
        self._portfolios.move_to_end(client_id)
        if len(self._portfolios) > PORTFOLIOS_KEPT:
            self._portfolios.popitem(last=False)
        held.measures = held.measures or returns.measures(held.scenarios)
        added = after - held.weights.get(underlying, 0)
        with_order = (
            returns.measures(returns.shifted(held.scenarios, underlying, added)) if added else held.measures
        )
        own_doubt = _doubt(returns, underlying)
        others = (doubt for name, doubt in held.doubts.items() if name != underlying)
        doubts = list(islice(chain([own_doubt] if own_doubt else [], others), DOUBTS_GIVEN_MAX))
        return Measures(*held.measures, *with_order, doubts)

    def keep_up(self, client_id: str, valuation: Valuation, returns: Returns) -> None:
        """Ahead of the client's next order, if that pushes out nobody who has ordered."""
        if client_id in self._portfolios or len(self._portfolios) < PORTFOLIOS_KEPT:
            self.current(client_id, valuation, returns)

    def current(self, client_id: str, valuation: Valuation, returns: Returns) -> _Portfolio:
        held = self._portfolios.get(client_id)
        if held is None or held.returns is not returns or held.moved is not valuation.moved:
            weights = {
                name: worth.directional
                for name, worth in valuation.by_underlying.items()
                if worth.directional
            }
            doubts = {name: doubt for name in weights if (doubt := _doubt(returns, name))}
            held = _Portfolio(returns, valuation.moved, weights, returns.scenarios(weights), doubts)
            self._portfolios[client_id] = held
            valuation.moved.clear()
        while valuation.moved:
            name = valuation.moved.pop()
            weight = valuation.of(name).directional
            held.scenarios = returns.shifted(held.scenarios, name, weight - held.weights.get(name, 0))
            held.weights[name], held.measures = weight, None
            held.doubts.pop(name, None)
            if weight and (doubt := _doubt(returns, name)):
                held.doubts[name] = doubt
        return held


def _doubt(returns: Returns, underlying: str) -> str | None:
    doubt = returns.doubt(underlying)
    return doubt and f"{underlying}: {doubt}"
