"""Two processes on a ClickHouse that fails, lags or loses its records."""

import asyncio

import pytest

from gateway.drill.calls import place
from gateway.drill.rig.proxy import http_reply
from gateway.drill.scenarios.stores import INSERT
from gateway.live.store import Script
from tests.account import eventually
from tests.cluster.steps import engage, persist, places, submit, unrecorded, until_parts, until_ready

pytestmark = pytest.mark.asyncio(loop_scope="module")

FAULTS = {
    "failing": lambda proxy: proxy.answering([http_reply(b"", "500 Internal Server Error")]),
    "claiming success": lambda proxy: proxy.answering([http_reply(b"")]),
    "slow": lambda proxy: proxy.delaying(INSERT, 2.5),
}


@pytest.mark.parametrize("fault", FAULTS)
async def test_nothing_is_sent_unrecorded_and_each_denial_is_in_the_journal_afterwards(cluster, sides, fault):
    await submit(sides[0], place(quantity=1))

    with FAULTS[fault](cluster.proxies["journal"]):
        denials = await asyncio.gather(*(sides[turn % 2].send(place(quantity=2 + turn)) for turn in range(4)))
    await until_ready(cluster)
    await submit(sides[1], place(quantity=2))

    assert [denial.http for denial in denials] == [503] * 4
    assert [write["fields"]["quantity"] for write in await sides[0].ledger()] == ["1", "2"]
    assert await unrecorded(cluster) == []
    for denial in denials:
        reply = await cluster.calls[0].call("risk", "GET", f"/v1/decisions/{denial.body['decision_id']}")
        assert "DEPENDENCY_UNAVAILABLE" in str(reply.body), reply.body


@pytest.mark.parametrize("fault", ["failing", "slow"])
async def test_a_kill_engages_and_lists_orders_to_cancel_by_hand_but_cannot_be_lifted(cluster, sides, fault):
    resting = [await submit(side, place(quantity=turn)) for turn, side in enumerate(sides, 1)]

    with FAULTS[fault](cluster.proxies["journal"]):
        kill = await engage(sides[0])
        route = f"/v1/kill-switches/{kill['id']}?reason=Too+soon."
        lifts = await asyncio.gather(*(calls.call("risk", "DELETE", route) for calls in cluster.calls))
    await until_ready(cluster)

    by_hand = {order["broker_order_id"] for order in kill["cancels"]["cancel_by_hand"]}
    assert (kill["cancels"]["can_be_sent"], by_hand) == (False, {each["broker_order_id"] for each in resting})
    assert [lift.http for lift in lifts] == [503, 503]
    assert [(await persist(side, place())).codes for side in sides] == [["KILL_SWITCH"]] * 2
    for order in resting:
        await sides[1].reaches(order["order_id"], 60, state="cancelled")
    assert await unrecorded(cluster) == []


@pytest.mark.parametrize("loss", ["empty", "remove_table"])
async def test_an_emptied_journal_stops_both_until_staff_accept_the_loss(cluster, sides, loss):
    await submit(sides[0], place(quantity=1))

    await getattr(cluster.journal, loss)()
    await until_parts(cluster, lambda parts: "emptied" in parts["journal"])
    denials = [await side.send(place(quantity=2)) for side in sides]

    async def accept():
        reply = await cluster.calls[0].call(
            "risk", "POST", "/v1/journal/accepted-loss", {"reason": "A test."}
        )
        return reply.http == 200

    await eventually(accept)
    for turn, side in enumerate(sides, 3):
        await submit(side, place(quantity=turn))

    assert [denial.http for denial in denials] == [503, 503]
    assert [write["fields"]["quantity"] for write in await places(sides[0])] == ["1", "3", "4"]
    assert await unrecorded(cluster) == []


async def test_a_decision_is_recorded_if_the_journal_fails_between_policy_and_the_record(cluster, sides):
    await submit(sides[0], place(quantity=1))

    with cluster.proxies["redis"].delaying(Script("reserve", bool).sha.encode(), 0.8):
        reserving = asyncio.create_task(sides[0].send(place(quantity=2)))
        await eventually(lambda: cluster.proxies["redis"].requests_delayed or reserving.done())
        with FAULTS["failing"](cluster.proxies["journal"]):
            # Its denial is the insert through which the process learns of the failure.
            await sides[0].send(b"malformed")
            denial = await reserving
    await until_ready(cluster)

    assert denial.http == 503
    assert (
        await cluster.calls[0].call("risk", "GET", f"/v1/decisions/{denial.body['decision_id']}")
    ).http == 200
