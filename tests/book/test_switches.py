"""The board of kills, the triggers, and the breaker's early warning."""

from itertools import permutations

import pytest

from brokers.breaker import Breaker
from killswitch.board import Board
from killswitch.switch import Kill, scopes_of
from killswitch.triggers import RunawayThreshold, loss_trip, runaway_trip

THRESHOLD = RunawayThreshold(strikes=10, seconds=3)


def kill(scope="global", target="", kill_id="k"):
    return Kill(kill_id, scope, target, "freeze", "test", "risk", 0)


@pytest.mark.parametrize(
    ("scope", "target", "covers"),
    [
        ("global", "", True),
        ("client", "C1", True),
        ("client", "C", False),
        ("api_key", "key", True),
        ("api_key", "C1", False),
        ("algo", "A1", True),
        ("instrument", "NSE:M&M", True),
        ("instrument", "BSE:M&M", False),
    ],
)
def test_a_kill_covers_exactly_its_own_target(scope, target, covers):
    board = Board()
    board.engage(kill(scope, target))

    assert bool(board.covering(scopes_of("C1", "key", "A1", "NSE", "M&M"))) == covers


def test_stores_can_be_merged_in_any_order_and_a_lift_takes_one_kill_only():
    lifted, standing = kill(kill_id="lifted"), kill(kill_id="standing")
    for news in permutations([lifted, lifted, "lifted", standing]):
        board = Board()
        for each in news:
            (board.lift if each == "lifted" else board.engage)(each)

        assert board.covering([("global", "")]) == [standing]


def test_the_loss_trips_at_the_limit_with_its_figures():
    trip = loss_trip(-70, -30, 100, str)

    assert trip.mode == "exits_only"
    assert trip.figures == {"loss": "100", "limit": "100", "realised": "-70", "unrealised": "-30"}


@pytest.mark.parametrize(("realised", "unrealised"), [(-70, -29), (-500, 401), (500, 0)])
def test_a_smaller_net_loss_does_not_trip(realised, unrealised):
    assert loss_trip(realised, unrealised, 100, str) is None


def test_neither_a_burst_nor_a_trickle_is_a_runaway():
    burst = {(second, kind): 500 for second in (1, 2) for kind in ("rate_denials", "repeats")}
    trickle = {(second, "repeats"): 1 for second in range(9)}

    assert [runaway_trip(each, THRESHOLD) for each in (burst, trickle)] == [None, None]


def test_strikes_of_every_kind_add_up_to_a_runaway():
    trip = runaway_trip({(1, "rate_denials"): 5, (2, "repeats"): 3, (9, "rejections"): 2}, THRESHOLD)

    assert trip.mode == "freeze"
    assert {"rate_denials": 5, "rejections": 2, "strikes": 10, "seconds": 3}.items() <= trip.figures.items()


def test_staff_are_warned_of_failing_writes_before_orders_are_held_back():
    breaker = Breaker(lambda: 0)
    for _ in range(2):
        assert breaker.doubt is None
        breaker.record_write(answered=False)

    assert (bool(breaker.doubt), breaker.problem) == (True, None)
