"""Kills that engage by themselves, and the risk desk's commands."""

import asyncio
import json
import re
from types import SimpleNamespace

from gateway.drill.calls import place
from gateway.kills.trips import FIGURES_WAIT_MS, Trips
from killswitch.board import Board
from tests.account import eventually
from tests.book import samples
from tests.recovery.trader import INFY, buy, sell, stop_loss

SETTINGS = {
    "reconcile_seconds": 0.5,
    "runaway_strikes": 8,
    "runaway_seconds": 4,
    "unknown_alert_seconds": 0.2,
}


async def pehra(rig, *words):
    reason = () if words[0] == "status" else ("--reason", "A test & no more")
    return await rig.python("-m", "gateway.cli", *words, *reason, f"--data-dir={rig.gateway.data_dir}")


async def test_kill_status_and_lift_tell_the_desk_what_happened(rig, trader):
    await trader.fill(buy(10))
    stop, resting = await trader.submit(stop_loss(10)), await trader.submit(place())
    await trader.part_fill(resting, 3)

    code, printed = await pehra(rig, "kill", "client", trader.id)

    (kill,) = await rig.kills()
    assert (code, await trader.open_at_broker()) == (0, {stop["broker_order_id"]})
    assert f"freeze on client {trader.id}" in printed
    assert re.search(
        f"FILLED.*{resting['broker_order_id']}.*kept.*{stop['broker_order_id']}", printed, re.DOTALL
    )
    assert f"pehra lift {kill['id']}" in printed

    everything = await rig.kill("global", mode="exits_only")
    code, printed = await pehra(rig, "status")
    assert (code, printed.startswith("STOPPED"), kill["id"] in printed) == (3, True, True)

    code, printed = await pehra(rig, "lift", everything["id"])
    assert (code, f"Still engaged: {kill['id']}" in printed) == (0, True)


async def test_a_kill_that_cannot_cancel_exits_with_3_and_status_repeats_the_list(rig, trader):
    resting, unknown = await trader.submit(place()), await trader.lose_reply(place(quantity=7), "lost")
    await trader.at_broker("sessions")
    await eventually(lambda: rig.attention("expired_broker_sessions", trader))

    code, killed = await pehra(rig, "kill", "client", trader.id)
    _, status = await pehra(rig, "status")

    assert code == 3
    for printed in (killed, status):
        by_hand = printed.partition("BY HAND")[2]
        assert re.search(rf"{resting['broker_order_id']} .* BUY +10 +INFY +1495.00", by_hand)
        assert re.search(rf"{unknown['tag']} +BUY +7 +INFY", by_hand)


async def test_a_command_that_did_nothing_says_so(rig):
    mistakes = ("kill", "client", "NOBODY"), ("kill", "client"), ("lift", "none")

    endings = await asyncio.gather(*(pehra(rig, *words) for words in mistakes))

    assert ([code for code, _ in endings], await rig.kills()) == ([1, 2, 1], [])


async def test_square_off_says_what_it_sent_and_whether_the_client_is_flat(rig, trader):
    await trader.fill(buy(10))
    await trader.at_broker("faults", next_write="reject")

    code, printed = await pehra(rig, "square-off", trader.id)

    assert (code, "NOT flat" in printed) == (3, True)
    assert re.search("SELL 10 NSE:INFY MIS at 1485.00 +rejected", printed)
    code, printed = await pehra(rig, "square-off", trader.id, "--json")
    assert (code, json.loads(printed)["flat"]) == (0, True)


async def test_one_short_burst_is_only_denied(rig, trader, new_trader):
    await trader.fill(buy(1))
    burst = await asyncio.gather(*(trader.send(buy(1)) for _ in range(30)))
    assert sum(reply.http == 429 for reply in burst) >= SETTINGS["runaway_strikes"]

    # Another client's trip shows that the triggers have been judged since.
    loser = new_trader()
    await loser.at_broker("positions", **INFY, quantity=10, price="1600.00")
    await loser.set_limits(daily_loss=1)
    await loser.shows(unrealised_pnl="-1000.00")
    await eventually(rig.kills)
    await trader.fill(buy(1))

    assert [kill["target"] for kill in await rig.kills()] == [loser.id]
    await loser.set_limits(daily_loss=10_000)


async def test_a_loss_and_a_runaway_each_trip_once_and_their_figures_are_journalled(rig, trader, new_trader):
    runaway = new_trader()
    await runaway.submit(place(), "k")
    await runaway.at_broker("faults", next_write="reject")
    await runaway.settled(place())
    async with asyncio.timeout(30):
        while not await rig.kills():
            await runaway.send(place(quantity=2), "k")
            await asyncio.sleep(0.2)
    assert await runaway.denial(place()) == ["KILL_SWITCH"]

    await trader.at_broker("positions", **INFY, quantity=100)
    await trader.set_limits(daily_loss=5_000)
    await trader.part_fill(await trader.submit(sell(50, "1510.00")), 50, price="1440.00")
    resting = await trader.submit(buy(1, "1430.00"))
    await rig.calls.sim("quotes", {"exchange": "NSE", "symbol": "INFY", "last_price": "1460.00"})
    try:
        await trader.reaches(resting["order_id"], state="cancelled")
        assert await trader.denial(buy(1, "1460.00")) == ["KILL_SWITCH"]
        await trader.fill(sell(50, "1460.00"))
    finally:
        await rig.calls.sim("quotes", {"exchange": "NSE", "symbol": "INFY", "last_price": "1500.00"})

    kills = [record["data"]["kill"] for record in await rig.final_records("kill_engaged")]
    (loss,) = (kill for kill in kills if kill["target"] == trader.id)
    (ran,) = (kill for kill in kills if kill["target"] == f"demo-{runaway.agent}")
    assert (loss["mode"], ran["mode"], loss["engaged_by"]) == ("exits_only", "freeze", "system")
    assert loss["figures"] == {
        "loss": "5000.00",
        "limit": "5000.00",
        "realised": "-3000.00",
        "unrealised": "-2000.00",
    }
    assert ran["figures"]["rejections"] == 1
    assert ran["figures"]["repeats"] + 1 == ran["figures"]["strikes"] >= SETTINGS["runaway_strikes"]


async def test_the_loss_trip_waits_a_moment_for_a_missing_price_but_not_for_ever():
    book, board, clock = samples.book_of(SHARE=10, OTHER=-10), Board(), SimpleNamespace(at_ms=1)
    book.synced_at_ms, book.edition, clock.now_ms = 1, (1, 1), lambda: clock.at_ms

    async def engage(kill, _origin):
        board.engage(kill)

    async def no_strikes():
        return {}

    today, limits = SimpleNamespace(today=book.account.day), SimpleNamespace(daily_loss=100)
    trips = Trips(
        SimpleNamespace(board=board, engage=engage),
        SimpleNamespace(owned_books=lambda: [book]),
        SimpleNamespace(instruments=today, limits_of=lambda _: limits),
        samples.Prices(SHARE=50),
        SimpleNamespace(share=no_strikes),
        None,
        clock,
    )

    await trips.step()
    assert not board.engaged
    clock.at_ms += FIGURES_WAIT_MS
    await trips.step()
    assert len(board.engaged) == 1
