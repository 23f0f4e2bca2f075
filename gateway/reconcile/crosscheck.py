"""Compares the book's positions with the broker's, and tells a lasting difference from a passing one."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from brokers.model import Position
from gateway.book.book import Book
from gateway.book.rows import LineKey, Mismatch

CHECKS_TO_LAST = 3


class _Suspicion(NamedTuple):
    since_ms: int
    checks: int


def net_by_line(positions: Iterable[Position]) -> Counter[LineKey]:
    net: Counter[LineKey] = Counter()
    for position in positions:
        net[position.exchange, position.symbol, position.product] += position.quantity
    return net


def differences(book: Book, at_broker: Mapping[LineKey, int]) -> list[LineKey]:
    return sorted(
        key for key in book.lines.keys() | at_broker.keys() if book.line(key).net != at_broker.get(key, 0)
    )


class Crosscheck:
    def __init__(self, lasting_ms: int) -> None:
        self._lasting_ms = lasting_ms
        self._suspicions: dict[LineKey, _Suspicion] = {}
        self._filled_before: dict[LineKey, tuple[int, int]] = {}

    def judge(self, book: Book, at_broker: Mapping[LineKey, int], now_ms: int) -> tuple[Mismatch, ...]:
        """The mismatches that stand after this check."""
        standing = {mismatch.line_key: mismatch for mismatch in book.account.mismatches}
        differing = differences(book, at_broker)
        self._suspicions = {key: self._suspicions[key] for key in differing if key in self._suspicions}
        for key in differing:
            line, theirs = book.line(key), at_broker.get(key, 0)
            # The two reads are not one instant, so fills since the last check can explain a difference.
            bought, sold = self._filled_before.get(key, (0, 0))
            if bought - line.sells.filled <= theirs <= line.buys.filled - sold:
                continue
            since_ms, checks = self._suspicions.get(key, (now_ms, 0))
            self._suspicions[key] = _Suspicion(since_ms, checks + 1)
            if key in standing:
                standing[key] = Mismatch(key, line.net, theirs, standing[key].since_ms)
            elif checks + 1 >= CHECKS_TO_LAST and now_ms - since_ms >= self._lasting_ms:
                standing[key] = Mismatch(key, line.net, theirs, since_ms)
        self._filled_before = {key: (line.buys.filled, line.sells.filled) for key, line in book.lines.items()}
        return tuple(standing[key] for key in differing if key in standing)
