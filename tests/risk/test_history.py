import csv
import math
import os
import random
from datetime import date, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import pytest

from brokers.money import to_money
from gateway.risk.history import Returns

TODAY = "2027-01-04"
STAKE = 10**10
ROOT = os.environ.get("PEHRA_TEST_SAMPLES", "")
SAMPLES = Path(ROOT, "market")

needs_samples = pytest.mark.skipif(not (ROOT and SAMPLES.is_dir()), reason="needs $PEHRA_TEST_SAMPLES/market")


def dated(prices, days_ago=0):
    last = date.fromisoformat(TODAY) - timedelta(days=days_ago)
    return [((last - timedelta(days=age)).isoformat(), price) for age, price in enumerate(prices[::-1])][::-1]


def walk(returns, seed=1, days_ago=0):
    chance, prices = random.Random(seed), [10**7]
    for _ in range(returns):
        prices.append(round(prices[-1] * (1 + chance.gauss(0, 0.02))))
    return dated(prices, days_ago)


def by_hand(closes, weights):
    """For histories that share their dates. A day on which the price halves is a bonus issue."""
    profits = {}
    for name, weight in weights.items():
        for (_, before), (day, after) in pairwise(closes[name][-501:]):
            profits[day] = profits.get(day, 0) + (
                weight * (after - before) / before if after > 0.6 * before else 0
            )
    losses = sorted((-profit for profit in profits.values()), reverse=True)[: math.ceil(len(profits) / 100)]
    return pytest.approx((losses[-1], sum(losses) / len(losses)), abs=1)


def measured(returns, weights):
    return returns.measures(returns.scenarios(weights))


def sample(name):
    def iso(text):
        return (
            text if text[4] == "-" else datetime.strptime(f"{text} +0530", "%d-%b-%y %z").date().isoformat()
        )

    with (SAMPLES / f"ohlcv_daily_{name}.csv").open() as rows:
        return [(iso(row["Date"]), to_money(row["Close"])) for row in csv.DictReader(rows)]


@pytest.mark.parametrize("length", [250, 301, 500, 900])
def test_the_measures_match_a_plain_computation_on_the_last_500_dates(length):
    closes = {name: walk(length, seed) for seed, name in enumerate("ABC")}
    weights = {"A": STAKE, "B": -2 * STAKE, "C": STAKE // 3}
    returns = Returns(closes, TODAY)

    assert measured(returns, weights) == by_hand(closes, weights)
    assert [returns.doubt(name) for name in closes] == [None] * 3


def test_a_shift_equals_starting_again_and_changes_nothing_that_is_kept():
    returns = Returns({"A": walk(500), "B": walk(500, 2)}, TODAY)
    kept = returns.scenarios({"A": STAKE})

    shifted = returns.measures(returns.shifted(kept, "B", -STAKE))
    returns.measures(kept)

    assert shifted == measured(returns, {"A": STAKE, "B": -STAKE})
    assert kept.tolist() == returns.scenarios({"A": STAKE}).tolist()


def test_histories_are_aligned_by_date_and_not_by_position():
    whole = walk(500)
    returns = Returns({"A": whole, "B": whole[:-3][::-1]}, TODAY)

    assert returns.scenarios({"A": STAKE, "B": -STAKE}).nonzero()[0].tolist() == [497, 498, 499]


def test_a_move_across_a_missing_or_zero_close_is_kept_whole():
    returns = Returns({"A": dated([100, 0, 90])}, TODAY)

    assert returns.scenarios({"A": 1000}).tolist() == pytest.approx([0, -100])


def test_closes_after_today_are_not_used():
    assert len(Returns({"A": walk(10, days_ago=-4)}, TODAY).scenarios({"A": 1})) == 6


def test_a_portfolio_that_only_gains_has_no_loss():
    assert measured(Returns({"A": dated([100, 101, 102])}, TODAY), {"A": STAKE}) == (0, 0)


@pytest.mark.parametrize("closes", [{}, {"A": []}, {"B": walk(500)}])
def test_no_history_is_a_doubt(closes):
    returns = Returns(closes, TODAY)

    assert returns.doubt("A") == "it has no price history"
    assert returns.measures(returns.shifted(returns.scenarios({}), "A", STAKE)) == (0, 0)


def test_fewer_than_250_returns_is_a_doubt():
    assert "249 of the 250" in Returns({"A": walk(249)}, TODAY).doubt("A")


def test_history_more_than_ten_days_old_is_a_doubt():
    assert Returns({"A": walk(500, days_ago=10)}, TODAY).doubt("A") is None
    assert "2026-12-24, 11 days ago" in Returns({"A": walk(500, days_ago=11)}, TODAY).doubt("A")


@pytest.mark.parametrize(("own", "longest"), [(250, 500), (300, 301), (494, 500)])
def test_dates_before_a_history_begins_are_a_doubt(own, longest):
    returns = Returns({"A": walk(own), "B": walk(longest, 2)}, TODAY)

    assert "understated" in returns.doubt("A")
    assert returns.doubt("B") is None


@pytest.mark.parametrize(("missing", "is_doubted"), [(50, False), (51, True)])
def test_a_hole_of_over_a_tenth_of_the_dates_is_a_doubt(missing, is_doubted):
    flat = dated([100] * 501)
    returns = Returns({"A": flat[:100] + flat[100 + missing :], "B": flat}, TODAY)

    assert (returns.doubt("A") is not None) == is_doubted


@pytest.mark.parametrize("after", [10, 50, 67, 200, 1000])
def test_a_likely_split_is_named_and_left_out(after):
    returns = Returns({"A": dated([100] * 300 + [after] * 2)}, TODAY)

    assert "2027-01-03" in returns.doubt("A")
    assert not returns.scenarios({"A": STAKE}).any()


def test_a_crash_is_not_mistaken_for_a_split():
    returns = Returns({"A": dated([100] * 299 + [72] * 2)}, TODAY)

    assert (returns.doubt("A"), measured(returns, {"A": 300})) == (None, (0, 28))


@needs_samples
def test_real_shares_match_a_plain_computation_and_only_the_new_listing_is_doubted():
    weights = {"RELIANCE": STAKE, "TCS": -STAKE, "INFY": 2 * STAKE, "SBIN": STAKE, "HDFCBANK": STAKE}
    closes = {name: sample(name) for name in (*weights, "MARUTI", "M_M", "TMPV")}
    returns = Returns(closes, "2026-04-27")

    assert measured(returns, weights) == by_hand(closes, weights)
    assert [name for name in closes if returns.doubt(name)] == ["TMPV"]
    assert "too short" in returns.doubt("TMPV")


@needs_samples
def test_a_real_bonus_issue_is_doubted_for_as_long_as_it_is_in_the_window():
    closes = sample("unadjusted_RELIANCE_2016-2021")
    then = {"RELIANCE": [each for each in closes if each[0] <= "2018-06-29"]}
    returns = Returns({"RELIANCE": closes}, "2018-06-29")

    assert "2017-09-07" in returns.doubt("RELIANCE")
    assert measured(returns, {"RELIANCE": STAKE}) == by_hand(then, {"RELIANCE": STAKE})
    assert Returns({"RELIANCE": closes}, "2021-05-07").doubt("RELIANCE") is None
