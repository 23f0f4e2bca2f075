"""Puts one function in another's place. The original is given as itself, so mypy sees a rename."""

import sys
from collections.abc import Callable
from functools import wraps
from inspect import iscoroutinefunction, unwrap
from typing import Any


def refit(
    original: Callable[..., Any], stand_in: Callable[..., Any], when: Callable[[], bool] | None = None
) -> None:
    """Raises `TypeError` rather than leave the drill with an instrument that does nothing."""
    if iscoroutinefunction(unwrap(original)) != iscoroutinefunction(stand_in):
        raise TypeError(f"{original.__qualname__} and its stand-in must both be async, or neither")

    @wraps(original)
    def fitted(*arguments: Any, **named: Any) -> Any:
        return (stand_in if when is None or when() else original)(*arguments, **named)

    holders = [each for each in _homes(original) if vars(each).get(original.__name__) is original]
    if not holders:
        raise TypeError(f"{original.__qualname__} is not where its name says")
    for holder in holders:
        setattr(holder, original.__name__, fitted)


def _homes(function: Callable[..., Any]) -> list[object]:
    """A method's class, or else every module, since any may have imported it by name."""
    class_name, _, _ = function.__qualname__.rpartition(".")
    if class_name:
        return [getattr(sys.modules[function.__module__], class_name)]
    return [each for each in sys.modules.values() if hasattr(each, "__dict__")]
