import operator
import random

import pytest

from brokers.money import to_money
from gateway.strategies.language.conditions import indicators_in
from gateway.strategies.language.evaluate import (
    Board,
    bars_wanted,
    evaluate_tick,
    firings,
    tick_test,
)
from tests.language.writing import (
    ABOVE,
    PRICE,
    SESSION_BARS,
    candle,
    closes,
    compare,
    constant,
    indicator,
    join,
    negation,
    trigger,
)

SERIES = [
    *(indicator(name, 3) for name in ("SMA", "EMA", "RSI", "ATR", "N_BAR_HIGH", "N_BAR_LOW")),
    indicator("VWAP"),
    indicator("OPENING_RANGE_HIGH", minutes=30),
]
CROSSES = compare(PRICE, "CROSS_ABOVE", constant("1510"))
PLAIN = {"GT": operator.gt, "GTE": operator.ge, "LT": operator.lt, "LTE": operator.le}


def answers(condition, candles):
    board = Board("5m", "NFO")
    test = board.watch(trigger(condition).condition)
    return [board.close(each) or test() for each in candles]


def evaluate_bars(judged, candles):
    """At the close of the last candle."""
    board = Board(judged.timeframe, judged.exchange)
    board.watch(judged.condition, candles)
    return board.verdict(judged.condition)


def positive(series):
    return compare(series, "GT", constant(0))


@pytest.mark.parametrize("series", SERIES, ids=lambda series: series["name"])
def test_a_series_that_is_cold_or_has_a_gap_is_unknown_even_under_not(series):
    whole = closes(1, 2, 3, 4, 5, 6)
    marked = [candle(4, 5, gap=True) if each.slot == 4 else each for each in whole]
    skipped = [each for each in whole if each.slot != 4]

    assert answers(positive(series), whole)[-1] is True
    for candles in (whole[4:], marked, skipped):
        for condition in (positive(series), negation(compare(series, "CROSS_BELOW", constant(1)))):
            assert answers(condition, candles)[-1] is None
            assert answers(negation(condition), candles)[-1] is None


def test_a_series_warms_again_after_a_gap():
    found = answers(positive(indicator("SMA", 2)), closes(1, 1, None, 1, 1))

    assert found == [None, True, None, None, True]


def test_nothing_crosses_over_a_gap():
    assert answers(CROSSES, closes(1500, None, 1520)) == [None, None, None]
    assert answers(CROSSES, [candle(0, 1500), candle(2, 1520)]) == [None, None]
    assert answers(CROSSES, [candle(3, 1500), candle(SESSION_BARS + 4, 1520)]) == [None, None]


def test_an_opening_range_outlives_a_later_gap_but_not_its_session():
    breaks = compare(PRICE, "GT", indicator("OPENING_RANGE_HIGH", minutes=10))
    candles = [*closes(10, 12, None, 13), candle(SESSION_BARS + 4, 14)]

    assert answers(breaks, candles) == [None, False, None, True, None]


def test_a_new_sessions_vwap_is_not_crossed_by_starting_afresh():
    candles = [*closes(*[20] * (SESSION_BARS - 1), 10), candle(SESSION_BARS, 10, high=10, low=9)]

    assert answers(compare(PRICE, "CROSS_ABOVE", indicator("VWAP")), candles)[-1] is None


def test_the_recent_high_leaves_out_the_bar_being_judged():
    breaks = compare(PRICE, "GT", indicator("N_BAR_HIGH", 2))

    assert answers(breaks, closes(10, 12, 12, 13, 11)) == [None, None, False, True, False]


@pytest.mark.parametrize("direction", ["CROSS_ABOVE", "CROSS_BELOW"])
@pytest.mark.parametrize("other", [indicator("EMA", 21), indicator("SMA", 7), PRICE, constant("1510.1")])
def test_averages_that_settle_on_one_price_do_not_cross_by_rounding(direction, other):
    # From either side the two only draw together, so any cross after the step would be noise.
    for start in (1400.3, 1600.7):
        candles = closes(*[start] * 30, *[1510.1] * 600)
        assert not any(answers(compare(indicator("EMA", 9), direction, other), candles)[45:])
        assert answers(compare(indicator("EMA", 9), "GTE", other), candles)[-1]
        assert answers(compare(indicator("EMA", 9), "LTE", other), candles)[-1]


def test_the_smallest_step_of_the_largest_price_is_seen():
    assert answers(compare(PRICE, "GT", constant("9999999.9998")), closes("9999999.9999")) == [True]


def test_a_tick_cross_starts_from_the_price_before():
    on_ticks = trigger(CROSSES, timeframe=None)
    test = tick_test(on_ticks.condition)
    moves = {
        (1500, 1512): True,
        (1510, 1511): True,
        (1500, 1510): False,
        (1511, 1512): False,
        (None, 1512): None,
    }

    for (before, last), holds in moves.items():
        prices = before and to_money(before), to_money(last)
        assert test(*prices) is evaluate_tick(on_ticks, *prices).holds is holds


def test_it_fires_again_only_after_being_false():
    fired = firings(trigger(ABOVE), closes(1511, 1512, None, 1513, 1500, 1514))

    assert [each.slot for each, _ in fired] == [0, 5]


def test_a_verdict_gives_the_values_that_decided_it():
    either = join("any", compare(PRICE, "CROSS_ABOVE", indicator("SMA", 3)), positive(indicator("RSI", 14)))

    verdict = evaluate_bars(trigger(either), closes(1502, 1501, 1500, 1512))

    assert verdict.words == (
        "The close (1512.00, from 1500.00) crossed above the 3-bar SMA of the close (1504.3333, from 1501.00)."
    )
    assert verdict.values["the 3-bar SMA of the close"] == "1504.3333"
    assert evaluate_bars(trigger(either), []).holds is None


def any_condition(chance, depth=3):
    if depth and chance.random() < 0.7:
        parts = [any_condition(chance, depth - 1) for _ in range(2)]
        return chance.choice([join("all", *parts), join("any", *parts), negation(parts[0])])
    sides = chance.sample([PRICE, constant(100), *(each for each in SERIES if each["name"] != "RSI")], 2)
    return compare(sides[0], chance.choice([*PLAIN, "CROSS_ABOVE", "CROSS_BELOW"]), sides[1])


def as_written(condition, figures, before):
    """Kleene's logic on the request itself, with unknown as a half."""
    if condition["type"] == "not":
        return 1 - as_written(condition["condition"], figures, before)
    if "conditions" in condition:
        pick = min if condition["type"] == "all" else max
        return pick(as_written(part, figures, before) for part in condition["conditions"])
    now, then = ([each[str(condition[side])] for side in ("left", "right")] for each in (figures, before))
    if condition["operator"] in PLAIN:
        return 0.5 if None in now else PLAIN[condition["operator"]](*now)
    beyond = operator.gt if condition["operator"] == "CROSS_ABOVE" else operator.lt
    return 0.5 if None in now + then else beyond(*now) and not beyond(*then)


def test_the_shared_board_the_pure_function_and_the_request_as_written_agree():
    chance = random.Random(4)
    candles = closes(*(None if number in (20, 33) else chance.randint(97, 103) for number in range(40)))
    written = [any_condition(chance) for _ in range(40)]
    triggers = [trigger(each) for each in written]
    board, tests, seen = Board("5m", "NFO"), [], set()
    series = {str(each): trigger(positive(each)).condition for each in (PRICE, *SERIES)}
    for each in series.values():
        board.watch(each)
    figures = dict.fromkeys(series) | {str(constant(100)): 100}
    for number, bar in enumerate(candles):
        tests.append(board.watch(triggers[number].condition, candles[:number]))
        board.close(bar)
        before = figures
        figures = before | {name: board.value(each.left) for name, each in series.items()}
        for test, each, request in zip(tests, triggers, written, strict=False):
            assert board.verdict(each.condition) == evaluate_bars(each, candles[: number + 1])
            assert test() is {0: False, 0.5: None, 1: True}[as_written(request, figures, before)]
            seen.add(test())

    assert seen == {True, False, None}


def test_a_series_added_later_is_warmed_only_by_history_that_joins_on():
    candles = closes(1, 2, 3, 4, 5)
    board = Board("5m", "NFO")
    board.watch(trigger(ABOVE).condition, candles[:4])
    joined = board.watch(trigger(positive(indicator("SMA", 2))).condition, candles[:4])
    short = board.watch(trigger(positive(indicator("EMA", 2))).condition, candles[:2])

    board.close(candles[4])

    assert (joined(), short()) == (True, None)


def test_a_series_lasts_as_long_as_one_condition_reads_it():
    condition, board = trigger(ABOVE).condition, Board("5m", "NFO")
    board.watch(condition)
    test = board.watch(condition)
    board.forget(condition)
    board.close(candle(0, 1511))
    assert test() is True

    board.forget(condition)

    with pytest.raises(KeyError):
        board.value(*indicators_in(condition))


@pytest.mark.parametrize("series", SERIES, ids=lambda series: series["name"])
def test_the_history_asked_for_is_enough_for_a_cross(series):
    crossing = trigger(compare(series, "CROSS_ABOVE", constant(1)))

    assert evaluate_bars(crossing, closes(*range(1, 290))[-bars_wanted(crossing) :]).holds is False
