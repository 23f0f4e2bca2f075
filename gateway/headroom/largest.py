"""Finds the largest quantity that passes a test, by trying."""

from collections.abc import Awaitable, Callable

from gateway.sir.types import QUANTITY_MAX

_GROWTH = 4


async def largest_passing(passes: Callable[[int], Awaitable[bool]], lot: int, above: int, start: int) -> int:
    """In whole lots and over `above`, or 0 if there is none. What it returns has itself passed."""
    floor = good = above // lot
    bad = QUANTITY_MAX // lot + 1
    lots, is_bounded = max(start // lot, good + 1), False
    while bad - good > 1:
        if await passes(lots * lot):
            good = lots
        else:
            bad, is_bounded = lots, True
        lots = (good + bad) // 2 if is_bounded else min(good * _GROWTH, bad - 1)
    return good * lot if good > floor else 0
