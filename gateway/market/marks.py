"""Prices and instruments together, which is what valuing a book takes."""

from brokers.model import InstrumentKey
from gateway.directory.directory import Directory
from gateway.market.instruments import Instrument
from gateway.market.quotes import Quotes


class LiveMarks:
    def __init__(self, quotes: Quotes, directory: Directory) -> None:
        self.last = quotes.last
        self._quotes = quotes
        self._directory = directory

    @property
    def epoch(self) -> tuple[int, int]:
        return self._quotes.epoch, self._directory.edition

    def instrument(self, key: InstrumentKey) -> Instrument | None:
        instrument: Instrument | None = self._directory.instruments.get(key)
        return instrument
