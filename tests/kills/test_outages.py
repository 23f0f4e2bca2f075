"""A kill can be engaged whatever is down, says what staff must do by hand, and outlives a crash."""

import asyncio
import signal

from gateway.directory.directory import PROMPT_SECONDS_MAX
from gateway.drill.calls import place
from tests.recovery.trader import numbers

SETTINGS = {"demo_clients": 20, "reconcile_seconds": 0.5, "broker_timeout_seconds": 1}


async def test_without_redis_a_kill_holds_and_lists_what_to_cancel_by_hand(rig, trader):
    resting = await trader.submit(place())

    with rig.frozen("redis"):
        kill = await rig.kill("global")
        during = await rig.progress(kill, bool)

    assert (kill["cancels"]["can_be_sent"], during["done"]) == (False, False)
    assert numbers(*kill["cancels"]["cancel_by_hand"]) == numbers(resting)
    assert await trader.denial(place()) == ["KILL_SWITCH"]
    await rig.progress(kill)
    assert await trader.open_at_broker() == set()


async def test_without_the_database_a_kill_is_engaged_sweeps_and_outlives_a_crash(rig, trader):
    await trader.submit(place())

    with rig.frozen("postgres"):
        await rig.until_down("postgres")
        kill = await rig.kill("client", trader.id)
        await rig.progress(kill)
        assert (await trader.open_at_broker(), (await rig.lift(kill["id"])).http) == (set(), 503)
        await rig.gateway.stop(signal.SIGKILL)
    await rig.start()

    assert await trader.denial(place()) == ["KILL_SWITCH"]
    await rig.lift(kill["id"])
    await trader.submit(place())


async def test_lifts_fail_promptly_while_the_database_is_frozen_and_the_kill_stays(rig, trader):
    kill = await rig.kill("client", trader.id)

    with rig.frozen("postgres"):
        # Several, since each would otherwise wait out the time-outs of those before it.
        async with asyncio.timeout(2 * PROMPT_SECONDS_MAX):
            lifts = await asyncio.gather(*(rig.lift(kill["id"]) for _ in range(5)))

    assert [lift.http for lift in lifts] == [503] * 5
    await rig.until_ready()
    assert await trader.denial(place()) == ["KILL_SWITCH"]


async def test_a_sweep_cut_short_by_a_crash_goes_on(rig, trader):
    await trader.submit(place())
    await trader.at_broker("faults", next_write="ignored", count=100)
    kill = await rig.kill("client", trader.id)

    await rig.crash_and_restart()

    await rig.progress(kill)
    assert await trader.open_at_broker() == set()


async def test_with_a_dead_login_that_clients_orders_are_listed_and_others_are_cancelled(
    rig, trader, new_trader
):
    other = new_trader()
    stuck, _ = await trader.submit(place()), await other.submit(place())
    await trader.at_broker("faults", next_write="ignored", count=100)
    fresh = await trader.at_broker("sessions")

    kill = await rig.kill("global")

    progress = await rig.progress(kill, lambda now: now["cancel_by_hand"] and len(now["waiting"]) == 1)
    assert (progress["can_be_sent"], numbers(*progress["cancel_by_hand"])) == (False, numbers(stuck))
    assert await other.open_at_broker() == set()
    await rig.calls.sim("faults", {"clear": True})
    await rig.risk("PUT", f"/v1/clients/{trader.id}/broker-session", fresh)
    await rig.progress(kill)


async def test_when_the_broker_does_not_answer_the_orders_are_listed(rig, trader):
    resting = await trader.submit(place())

    with rig.frozen("broker"):
        kill = await rig.kill("client", trader.id)
        progress = await rig.progress(kill, lambda now: not now["can_be_sent"])

    assert numbers(*progress["cancel_by_hand"]) == numbers(resting)
    await rig.progress(kill)


async def test_when_only_the_cancels_get_no_answer_the_orders_are_listed(rig, trader):
    resting = await trader.submit(place())
    await trader.at_broker("faults", next_write="lost", count=2)

    kill = await rig.kill("client", trader.id)

    progress = await rig.progress(kill, lambda now: now["done"] or not now["can_be_sent"])
    assert numbers(*progress["cancel_by_hand"]) == numbers(resting)
