"""Holds and approvals across a closed gate, a rebuild and a crash."""

from contextlib import suppress

import aiohttp
import pytest

from gateway.drill.calls import Calls, cancel, place
from gateway.drill.scenarios.stores import flush_redis
from tests.account import Account, eventually
from tests.approvals.rig import (
    LARGE,
    decide,
    hold,
    records,
    sql,
    until_state,
)
from tests.cluster.steps import persist, places, unrecorded, until_ready

pytestmark = pytest.mark.asyncio(loop_scope="package")


async def test_an_attempt_that_is_stopped_at_the_gate_is_made_again_with_its_whole_margin(cluster, watched):
    one, _ = await watched()
    held = await hold(one, LARGE)

    cluster.proxies["redis"].lose_next_reply_to(b'{"decision_id"')
    first = (await decide(one, held)).body
    await until_ready(cluster)
    await until_state(one, held, "sent")

    assert (first["state"], first["answer"]["status"]) == ("approved", "denied")
    assert len(await places(one)) == 1
    allows = await records(cluster, order_id=held["order_id"], verdict="allow")
    margins = [each["data"]["row"].get("margin") for each in allows]
    assert list(map(bool, margins)) == [True, True]


async def test_the_keys_of_a_hold_and_of_a_withdrawal_stay_bound_through_a_rebuild(cluster, watched):
    one, two = await watched()
    held, withdrawal = await hold(one, LARGE, "key"), cancel((await hold(one, LARGE))["order_id"])
    withdrawn = await one.send(withdrawal, "cancel")

    await flush_redis(cluster)

    assert (await persist(two, place(), "cancel")).http == 409
    assert (await persist(two, withdrawal, "cancel")).body == withdrawn.body
    assert (await persist(two, place(), "key")).http == 409
    assert (await persist(one, LARGE, "key")).body == held
    await until_ready(cluster)
    await decide(two, held)
    await until_state(one, held, "sent")
    assert len(await places(one)) == 1


async def test_a_crash_before_or_after_the_send_leaves_one_order_at_the_broker(cluster, watched):
    accounts = [(await watched())[number] for number in range(2)]
    holds = [await hold(account, LARGE) for account in accounts]

    for node, step, account, held in zip(cluster.nodes, ("facts", "send"), accounts, holds, strict=True):
        node.switches.set(step)
        with suppress(aiohttp.ClientError):
            await decide(account, held)
        await eventually(lambda: node.has_died)  # noqa: B023
    assert [len(await places(account)) for account in accounts] == [0, 1]
    # As if the dead processes' leases had run out.
    sql(cluster, "UPDATE approvals SET due_ms = 1 WHERE state = 'approved'")
    await cluster.nodes[0].gateway.start()
    calls = Calls(accounts[0].calls.session, cluster.nodes[0].gateway.facts)

    for account, held in zip(accounts, holds, strict=True):
        account = Account(calls, int(account.id.removeprefix("DEMO")))
        await until_state(account, held, "sent")
        await account.reaches(held["order_id"], state="working")
        assert len(await places(account)) == 1
    assert await unrecorded(cluster) == []
