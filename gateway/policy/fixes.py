"""The nearest figures that would pass the commonest denials, so that a model need do no arithmetic.

Prices are written as an order takes them.
"""

from collections.abc import Callable, Mapping

from brokers.money import format_money

# By name in the evidence, or by path into the input. Each is a positive whole number.
Figures = Callable[[str], int]

_BPS_IN_WHOLE = 10_000


def _quantity_within_value(figure: Figures) -> str:
    lot = figure("instrument.lot")
    fits = figure("limit") * figure("order.quantity") // figure("observed") // lot * lot
    return f"At this price the cap allows a quantity of {fits}."


def _prices_on_tick(figure: Figures) -> str:
    below, above = map(format_money, _multiples_around(figure("observed"), figure("limit")))
    return f"The nearest prices on the tick are {below} and {above}."


def _whole_lots(figure: Figures) -> str:
    below, above = _multiples_around(figure("observed"), figure("limit"))
    return f"The nearest quantities in whole lots are {below} and {above}."


def _prices_in_collar(figure: Figures) -> str:
    reference, tick = figure("reference"), figure("instrument.tick")
    width = reference * figure("limits.collar_bps") // _BPS_IN_WHOLE
    lowest, highest = max(-((width - reference) // tick), 1) * tick, (reference + width) // tick * tick
    if lowest > highest:
        return ""
    return f"The collar allows prices from {format_money(lowest)} to {format_money(highest)}."


def _multiples_around(value: int, step: int) -> tuple[int, int]:
    below = max(value // step, 1) * step
    return below, below + step


FIXES: Mapping[str, Callable[[Figures], str]] = {
    "ORDER_VALUE_EXCEEDED": _quantity_within_value,
    "PRICE_OFF_TICK": _prices_on_tick,
    "QUANTITY_OFF_LOT": _whole_lots,
    "PRICE_OUTSIDE_COLLAR": _prices_in_collar,
}
