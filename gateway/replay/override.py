"""Changed limits, put into a recorded input."""

from typing import Any

from msgspec import Struct


class Override(Struct, frozen=True):
    """What a change would mean for one client."""

    values: dict[str, Any] = {}
    # Limits that a higher layer sets today: its value, and the one that would apply without it.
    overruled: dict[str, tuple[Any, Any]] = {}
    # Python applies the rest, so no input holds them.
    restricted: frozenset[str] = frozenset()
    freed: frozenset[str] = frozenset()
    changes_daily_loss: bool = False

    def in_doubt(self, facts: dict[str, Any]) -> dict[str, Any]:
        """Changed values that may have applied after all, since the record shows other layers than today's."""
        recorded = facts["limits"]
        return {name: below for name, (today, below) in self.overruled.items() if recorded.get(name) != today}

    def apply(self, facts: dict[str, Any]) -> bool:
        """True if it took the instrument to be permitted, which the record cannot confirm."""
        facts["limits"] = (facts.get("limits") or {}) | self.values
        instrument, order = facts.get("instrument"), facts.get("order")
        if not instrument or not order:
            return False
        names = {order["symbol"].upper(), instrument["underlying"].upper()}
        if names & self.restricted:
            instrument["permitted"] = False
        elif names & self.freed and not instrument["permitted"]:
            instrument["permitted"] = True
            return True
        return False
