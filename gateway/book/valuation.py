"""A book's worth by underlying, kept up to date one underlying at a time."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from operator import add, sub

from brokers.money import Money
from gateway.book.line import Line
from gateway.book.rows import LineKey
from gateway.book.worth import Leg, Marks, Worth, worth_of

_NOTHING = Worth()


class Valuation:
    def __init__(self, lines: Mapping[LineKey, Line]) -> None:
        self.changed_lines = set(lines)
        self._lines = lines
        self._epoch: Hashable = None
        self.total = _NOTHING
        self._start_afresh()

    def refresh(self, marks: Marks) -> "Valuation":
        if self._epoch != (epoch := marks.epoch):
            self._epoch = epoch
            self._start_afresh()
        if not self.changed_lines:
            return self
        changed = set()
        while self.changed_lines:
            key = self.changed_lines.pop()
            instrument = marks.instrument(key[:2])
            name = instrument.underlying if instrument else key[1]
            self._legs[name][key] = instrument, self._lines[key]
            changed.add(name)
        for name in changed:
            legs = self.legs(name)
            sector = next((each.sector for each, _ in legs if each and each.sector), None)
            self._put(name, worth_of(legs, marks), sector)
        return self

    @property
    def exposure(self) -> Money | None:
        """None if a position cannot be valued."""
        return None if self.total.unpriced else self.total.exposure

    def of(self, underlying: str) -> Worth:
        return self.by_underlying.get(underlying, _NOTHING)

    def legs_with(self, underlying: str, leg: Leg) -> list[Leg]:
        """The underlying's lines, with this one in place of the book's own."""
        others = self._legs.get(underlying, {})
        return [leg, *(other for key, other in others.items() if key != leg[1].key)]

    def legs(self, underlying: str) -> list[Leg]:
        return list(self._legs.get(underlying, {}).values())

    def _put(self, name: str, worth: Worth, sector: str | None) -> None:
        before = self.of(name)
        self.total = Worth._make(map(add, self.total, map(sub, worth, before)))
        self.by_sector[self._sectors.get(name)] -= before.exposure
        self.by_sector[sector] += worth.exposure
        self.by_underlying[name], self._sectors[name] = worth, sector
        if worth.directional != before.directional:
            self.moved.add(name)

    def _start_afresh(self) -> None:
        self.total = _NOTHING
        self.by_underlying: dict[str, Worth] = {}
        self.by_sector: Counter[str | None] = Counter()
        # The underlyings whose direction has changed since someone last emptied this. Starting afresh replaces it.
        self.moved: set[str] = set()
        self._legs: defaultdict[str, dict[LineKey, Leg]] = defaultdict(dict)
        self._sectors: dict[str, str | None] = {}
        self.changed_lines.update(self._lines)
