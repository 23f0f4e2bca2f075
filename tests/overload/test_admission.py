import asyncio
import itertools
import random
import statistics
from types import SimpleNamespace

import pytest

from gateway.drill.calls import cancel, modify, place
from gateway.pipeline import crowd
from gateway.pipeline.answers import RATE_EXCEEDED, Answer
from gateway.pipeline.seats import BURST, LINE_MIN, SEATS, SEATS_MIN, WAIT_SECONDS_AIM
from gateway.pipeline.triage import Urgency
from gateway.policy.reasons import Reason
from tests.overload.rig import BUY, SELL, Rig, order, proposal

MANY = [proposal(f"C{number}") for number in range(crowd.INSIDE_MAX)]
DUTIES = [{"square_off": True}, {"closes_only": True}, {"staff_cancel": True}, {"grant": object()}]


@pytest.fixture
async def rig():
    made = Rig()
    yield made
    made.broker.set()
    await made.drain()
    await made.decide(0)
    assert (made.crowd.total, made.crowd.seats.taken, made.crowd.seats.waiting) == (0, 0, 0)


async def swamp(rig):
    await rig.send(*MANY[: SEATS + LINE_MIN + BURST + 1])
    assert len(rig.refused) == 1
    rig.refused.clear()


async def offer(rig, clients, seconds, *, beside=None):
    """3,000 a second, of which 1,000 can be decided."""
    draw = random.Random(1)
    for step in range(seconds * 50):
        await rig.send(*draw.choices(MANY[:clients], k=60))
        if beside and step % 50 == 49:
            await rig.send(beside)
        await rig.decide(20, 0.02)


async def test_three_times_capacity_keeps_every_seat_busy_and_the_wait_short(rig):
    quiet = proposal("QUIET")
    await offer(rig, 300, 5, beside=quiet)

    assert len(rig.decided) >= 5_000
    assert max(rig.waits) < 2.5
    assert statistics.mean(rig.waits[4_000:]) < WAIT_SECONDS_AIM
    assert (quiet in rig.decided, quiet in rig.refused) == (True, False)


@pytest.mark.parametrize(("clients", "basket"), [(1_500, 1), (100, 10)])
async def test_the_markets_open_is_let_in_again_and_again(rig, clients, basket):
    for _ in range(2):
        await rig.send(*MANY[:clients] * basket)
        await rig.drain()
        rig.now += 60

    assert (len(rig.decided), rig.refused) == (2 * clients * basket, [])


async def test_a_closed_loop_is_never_refused_however_slow_the_machine(rig):
    turns = itertools.cycle(MANY[:10])
    await rig.send(*itertools.islice(turns, 256))
    for _ in range(300):
        await rig.decide(5, 0.1)
        await rig.send(*itertools.islice(turns, 5))

    assert rig.refused == []


async def test_fewer_are_decided_at_once_only_while_decisions_are_slow(rig):
    await rig.send(*MANY[:600])
    await rig.decide(SEATS, 1)
    while_slow = len(rig.deciding)
    for _ in range(6):
        await rig.decide(len(rig.deciding), 0.01)

    assert (while_slow, len(rig.deciding)) == (SEATS_MIN, SEATS)


async def test_a_slow_broker_holds_no_seat_and_only_memory_bounds_its_crowd(rig):
    rig.broker.clear()
    for start in range(0, len(MANY), 200):
        await rig.send(*MANY[start : start + 200])
        await rig.drain()
    rig.hold(order("LONG", "entry", filled=True))
    late = [proposal("LONG"), proposal("LONG", SELL), proposal("LONG", cancel("any"))]
    await rig.send(*late)

    assert rig.refused == late[:1]


async def test_a_noisy_client_takes_one_seat_and_alone_is_refused(rig):
    noisy = proposal("NOISY")
    await rig.send(*[noisy] * 900)
    await rig.send(*MANY[:200] * 2)
    await rig.decide(SEATS)

    assert rig.decided.count(noisy) == 1
    assert rig.refused == [noisy] * (900 - 1 - LINE_MIN)


@pytest.mark.parametrize(
    ("sir", "marks"),
    [(SELL, {}), (cancel("resting"), {}), (cancel("anothers"), {}), *((BUY, each) for each in DUTIES)],
)
async def test_what_is_urgent_is_decided_at_once_in_an_overload(rig, sir, marks):
    rig.hold(order("LONG", "entry", filled=True))
    rig.hold(order("LONG", "resting"))
    await rig.send(*[proposal("LONG")] * 20)
    await rig.send(*MANY[:3_000])
    await rig.send(urgent := proposal("LONG", sir, **marks))

    assert rig.refused
    assert rig.decided[-1] is urgent


@pytest.mark.parametrize(
    ("rows", "sir", "urgency"),
    [
        ([], SELL, Urgency.NEW),
        ([("entry", "BUY", 1495, True)], BUY, Urgency.NEW),
        ([("entry", "BUY", 1495, True)], place(side="SELL", quantity=11), Urgency.NEW),
        ([("entry", "SELL", 1505, True)], BUY, Urgency.EXIT),
        ([("resting", "BUY", 1495, False)], SELL, Urgency.NEW),
        ([("fill unread", "BUY", 1500, False)], SELL, Urgency.EXIT),
        ([("entry", "BUY", 1495, True), ("out", "SELL", 1510, False)], SELL, Urgency.EXIT),
        ([("entry", "BUY", 1495, True), *((n, "SELL", 1510, False) for n in "ab")], SELL, Urgency.NEW),
        (
            [("entry", "BUY", 1495, True), ("out", "SELL", 1510, False)],
            modify("out", quantity=9),
            Urgency.EXIT,
        ),
        (
            [("entry", "BUY", 1495, True), ("out", "SELL", 1510, False)],
            modify("out", quantity=11),
            Urgency.NEW,
        ),
        ([("resting", "BUY", 1495, False)], modify("resting", quantity=5), Urgency.NEW),
        ([("entry", "BUY", 1495, True)], cancel("entry"), Urgency.STRAY_CANCEL),
    ],
)
async def test_the_book_says_what_may_be_an_exit(rig, rows, sir, urgency):
    for *terms, filled in rows:
        rig.hold(order("A", *terms, filled=filled))

    assert rig.triage.guess(proposal("A", sir)) is urgency


async def test_a_position_taken_through_another_process_is_read_before_its_exit_is_refused(rig):
    await swamp(rig)
    rig.books.elsewhere, rig.books.reads = [order("LONG", "entry", filled=True)], 0
    await rig.send(closing := proposal("LONG", SELL), *[proposal("LONG")] * 5)

    assert (rig.decided[-1], len(rig.refused), rig.books.reads) == (closing, 5, 1)


@pytest.mark.parametrize(
    ("flood", "admitted"),
    [(SELL, crowd.URGENT_PER_CLIENT_MAX), (cancel("made-up"), crowd.INSIDE_PER_CLIENT_MAX)],
)
async def test_a_flood_of_urgent_requests_is_bounded_and_holds_up_no_real_cancel(rig, flood, admitted):
    rig.hold(order("LONG", "entry", filled=True))
    rig.hold(order("LONG", "resting"))
    await rig.send(*[proposal("LONG", flood)] * (admitted + 7))
    await rig.send(
        *(others := [proposal("LONG", cancel("resting")), proposal("LONG", square_off=True), MANY[0]])
    )

    assert (len(rig.refused), rig.decided[1:]) == (7, others)


async def test_a_new_order_that_has_waited_too_long_is_not_sent_but_an_exit_is(rig):
    rig.hold(order("A", "entry", filled=True))
    await rig.send(*[buying := proposal("A")] * 2, *[selling := proposal("A", SELL)] * 2)
    await rig.decide(2, crowd.WAIT_SECONDS_MAX + 1)

    assert (rig.refused, rig.decided.count(selling)) == ([buying], 2)


async def test_a_request_that_is_abandoned_in_line_or_as_it_is_called_loses_no_seat(rig):
    await rig.send(*[proposal("A")] * 4)
    rig.tasks[1].cancel()
    rig.deciding.pop().set_result(None)
    await asyncio.sleep(0)
    rig.tasks[2].cancel()
    await rig.decide(0)

    assert len(rig.decided) == 2


@pytest.mark.parametrize(
    ("code", "per_second", "algo_id", "is_swamped", "is_excused"),
    [
        ("OVERLOADED", 30, None, True, True),
        ("OVERLOADED", 60, None, True, False),
        ("OVERLOADED", 60, "FAST", True, True),
        ("OVERLOADED", 60, "ANOTHERS", True, False),
        (RATE_EXCEEDED, 9, None, True, True),
        (RATE_EXCEEDED, 15, None, True, False),
        (RATE_EXCEEDED, 9, None, False, False),
        ("DUPLICATE_ORDER", 1, None, True, False),
    ],
)
async def test_only_a_key_that_asks_too_fast_is_struck_for_the_gateways_load(
    rig, code, per_second, algo_id, is_swamped, is_excused
):
    rig.algos["NSE", "FAST"] = SimpleNamespace(orders_per_second=50, clients=["A"])
    rig.algos["NSE", "ANOTHERS"] = SimpleNamespace(orders_per_second=50, clients=["B"])
    asked = proposal("A", BUY | {"algo_id": algo_id})
    for _ in range(20 * per_second):
        rig.now += 1 / per_second
        rig.crowd.enter(asked)
        rig.crowd.leave(asked)
    await rig.send(*MANY[: SEATS + is_swamped])
    answer = Answer("denied", reasons=[Reason(code, "", None, None, "")])

    assert rig.crowd.excuses(asked, answer) is is_excused
