"""Whether a condition holds. There is no I/O and no clock, so a backtest gets what a live gateway gets.

An answer is True, False or None. None is "not known": a series is not warm yet, or has met a gap. It stays
None under `not`, and decides a join only if the known parts do not.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Protocol, TypeAlias

from msgspec import Struct

from brokers.money import RUPEE, Money
from gateway.strategies.indicators.candle import MINUTES, Candle, Timeframe
from gateway.strategies.indicators.registry import KINDS, PRICE
from gateway.strategies.indicators.splits import is_restated
from gateway.strategies.indicators.streams import Stream
from gateway.strategies.language.conditions import indicators_in
from gateway.strategies.language.plan import (
    Comparison,
    Condition,
    Constant,
    Indicator,
    Join,
    Operand,
    Trigger,
)
from gateway.strategies.language.reading import figure_words, finding_words, operand_words

HISTORY_BARS_MAX = 2000
_LONGEST_SESSION_MINUTES = 15 * 60
# Two values this close are equal. It is far above rounding error, and below any step that a price can take.
_CLEARLY = 1 + 1e-12

Test: TypeAlias = Callable[[], bool | None]


class Verdict(Struct, frozen=True):
    holds: bool | None
    # The figures of the comparisons that decided it, by name.
    values: dict[str, str]
    words: str


class _Series(Protocol):
    value: float | None
    previous: float | None


class _Pair(Struct):
    value: float | None
    previous: float | None


class Board:
    """The indicators of one instrument and timeframe. Each is computed once, however many conditions read it."""

    def __init__(self, timeframe: Timeframe, exchange: str) -> None:
        self._timeframe = timeframe
        self._exchange = exchange
        self._streams: dict[Indicator, Stream] = {}
        self._readers: Counter[Indicator] = Counter()
        self._last: Candle | None = None
        # How many times an indicator has been brought up to date.
        self.updates = 0

    def watch(self, condition: Condition, history: Iterable[Candle] = ()) -> Test:
        """`history` ends with the last candle that the board was given. Only new indicators read it."""
        wanted = indicators_in(condition)
        self._readers.update(wanted)
        if new := [indicator for indicator in wanted if indicator not in self._streams]:
            warming = Board(self._timeframe, self._exchange)
            warming._streams = {each: KINDS[each.name].stream(each.period, each.source) for each in new}
            for candle in history:
                warming.close(candle)
            self._adopt(warming)
        return _test(condition, self._streams)

    def forget(self, condition: Condition) -> None:
        for indicator in indicators_in(condition):
            self._readers[indicator] -= 1
            if not self._readers[indicator]:
                del self._readers[indicator], self._streams[indicator]

    def close(self, candle: Candle) -> None:
        last, bar_ms = self._last, MINUTES[self._timeframe] * 60_000
        self._last = candle
        if last is None or candle.start_ms <= last.start_ms:
            follows, is_new_session = False, True
        else:
            is_new_session = candle.start_ms - last.start_ms != (candle.slot - last.slot) * bar_ms
            follows = candle.slot == (0 if is_new_session else last.slot + 1)
            follows = follows and not is_split_between(self._exchange, last, candle)
        self.updates += len(self._streams)
        for stream in self._streams.values():
            stream.take(candle, follows, is_new_session)

    def verdict(self, condition: Condition) -> Verdict:
        return _verdict(condition, self._streams, self._timeframe)

    def value(self, indicator: Indicator) -> float | None:
        return self._streams[indicator].value

    def _adopt(self, warmed: "Board") -> None:
        if not self._streams:
            self._last = warmed._last
        in_step = warmed._last and self._last and warmed._last.start_ms == self._last.start_ms
        for indicator, stream in warmed._streams.items():
            # History that ends elsewhere would join two stretches as if nothing lay between them.
            self._streams[indicator] = stream if in_step else type(stream)(indicator.period, indicator.source)


def is_split_between(exchange: str, last: Candle, candle: Candle) -> bool:
    return candle.slot == 0 and is_restated(exchange, last.close, candle.open, candle.volume)


def firings(trigger: Trigger, candles: Iterable[Candle]) -> Iterator[tuple[Candle, Verdict]]:
    """Each candle at which it would fire. After one, the condition must be false before the next."""
    board, is_armed = _board_for(trigger), True
    test = board.watch(trigger.condition)
    for candle in candles:
        board.close(candle)
        holds = test()
        if holds and is_armed:
            yield candle, board.verdict(trigger.condition)
        is_armed = is_armed if holds is None else not holds


def evaluate_tick(trigger: Trigger, previous: Money | None, last: Money) -> Verdict:
    price = _Pair(_rupees(last), _rupees(previous))
    return _verdict(trigger.condition, {Indicator(PRICE): price}, None)


def tick_test(condition: Condition) -> Callable[[Money | None, Money], bool | None]:
    price = _Pair(None, None)
    test = _test(condition, {Indicator(PRICE): price})

    def on_tick(previous: Money | None, last: Money) -> bool | None:
        price.previous, price.value = _rupees(previous), _rupees(last)
        return test()

    return on_tick


def bars_wanted(trigger: Trigger) -> int:
    """How much history brings every series to its settled value, at this bar and the one before."""
    if trigger.timeframe is None:
        return 0
    session = _LONGEST_SESSION_MINUTES // MINUTES[trigger.timeframe]
    kinds = ((KINDS[each.name], each.period) for each in indicators_in(trigger.condition))
    most = max(session if kind.stream.is_daily else period * kind.periods_wanted for kind, period in kinds)
    return min(most + 2, HISTORY_BARS_MAX)


def _board_for(trigger: Trigger) -> Board:
    if trigger.timeframe is None:
        raise ValueError("A trigger with no timeframe is judged on ticks.")
    return Board(trigger.timeframe, trigger.exchange)


def _rupees(price: Money | None) -> float | None:
    return price / RUPEE if price else None


def _series(operand: Operand, known: Mapping[Indicator, _Series]) -> _Series:
    return (
        _Pair(float(operand.value), float(operand.value)) if isinstance(operand, Constant) else known[operand]
    )


def _test(condition: Condition, known: Mapping[Indicator, _Series]) -> Test:
    if isinstance(condition, Join):
        return _join([_test(part, known) for part in condition.conditions], decisive=condition.needs == "any")
    left, right = _series(condition.left, known), _series(condition.right, known)
    high, low = (left, right) if condition.operator in ("GT", "LTE", "CROSS_ABOVE") else (right, left)
    if condition.operator in ("CROSS_ABOVE", "CROSS_BELOW"):
        return _crosses(high, low, condition.negated)
    return _exceeds(high, low, negated=condition.operator in ("GTE", "LTE"))


def _exceeds(high: _Series, low: _Series, negated: bool) -> Test:
    def test() -> bool | None:
        if high.value is None or low.value is None:
            return None
        return (high.value > low.value * _CLEARLY) != negated

    return test


def _crosses(high: _Series, low: _Series, negated: bool) -> Test:
    def test() -> bool | None:
        if high.value is None or low.value is None or high.previous is None or low.previous is None:
            return None
        return (high.value > low.value * _CLEARLY and high.previous <= low.previous * _CLEARLY) != negated

    return test


def _join(parts: list[Test], decisive: bool) -> Test:
    def test() -> bool | None:
        otherwise: bool | None = not decisive
        for part in parts:
            answer = part()
            if answer is decisive:
                return decisive
            if answer is None:
                otherwise = None
        return otherwise

    return test


def _verdict(
    condition: Condition, known: Mapping[Indicator, _Series], timeframe: Timeframe | None
) -> Verdict:
    holds = _test(condition, known)()
    values: dict[str, str] = {}
    findings = []
    for comparison in dict.fromkeys(_deciding(condition, known, holds)):
        sides = []
        for operand in (comparison.left, comparison.right):
            name = operand_words(operand, timeframe)
            if isinstance(operand, Constant):
                sides.append(name)
                continue
            shown = values[name] = figure_words(operand, known[operand].value)
            if comparison.operator.startswith("CROSS"):
                before = values[f"{name}, before"] = figure_words(operand, known[operand].previous)
                shown = f"{shown}, from {before}"
            sides.append(f"{name} ({shown})")
        findings.append(finding_words(comparison, holds, *sides))
    words = ", and ".join(findings)
    return Verdict(holds, values, f"{words[0].upper()}{words[1:]}.")


def _deciding(
    condition: Condition, known: Mapping[Indicator, _Series], holds: bool | None
) -> Iterator[Comparison]:
    if _test(condition, known)() is not holds:
        return
    if isinstance(condition, Comparison):
        yield condition
    else:
        for part in condition.conditions:
            yield from _deciding(part, known, holds)
