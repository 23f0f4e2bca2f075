"""Two processes on shared stores."""

import asyncio

import psycopg
import pytest

from gateway.directory.vault import Vault
from gateway.drill.calls import place
from tests.account import eventually
from tests.keys.holder import WHY, Holder, set_ips
from tests.rules.desk import denials

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def sql(rig, statement, *values):
    url = rig.nodes[0].gateway.settings["postgres_url"].replace("+psycopg", "")
    async with await psycopg.AsyncConnection.connect(url) as database:
        cursor = await database.execute(statement, values or None)
        return [row[0] for row in await cursor.fetchall()] if cursor.description else None


async def test_a_login_and_a_revocation_reach_the_other_process_even_with_the_journal_down(cluster, sides):
    holder = await Holder.ready(sides[0])
    elsewhere = Holder(sides[1], holder.key | {"secret": holder.token})
    await eventually(elsewhere.can_read)
    assert await elsewhere.codes(place()) == []

    async def is_stopped():
        return not await elsewhere.can_read()

    async def is_recorded():
        return any('"kind":"key_revoked"' in each.body for each in await cluster.journal.records())

    with cluster.proxies["journal"].answering([b"HTTP/1.1 503 Down\r\nContent-Length: 0\r\n\r\n"]):
        await holder.as_owner("DELETE")
        assert not await holder.can_read()
        await eventually(is_stopped)
    await eventually(is_recorded)
    await until_ready(cluster)


async def test_of_clients_who_race_for_one_address_only_one_gets_it(new_sides):
    racers = [new_sides()[number % 2] for number in range(8)]

    replies = await asyncio.gather(*(set_ips(each, "198.51.100.1") for each in racers))

    assert sorted(reply.http for reply in replies) == [200, *[409] * 7]


async def test_racing_changes_cannot_pass_the_weekly_rule(sides):
    await set_ips(sides[0], "198.51.100.2")

    replies = await asyncio.gather(*(set_ips(sides[n % 2], f"198.51.100.{n}") for n in range(10, 16)))

    assert sorted(reply.http for reply in replies) == [200, *[409] * 5]


async def test_rotation_reseals_everything_while_both_trade_and_a_start_finishes_it(cluster, sides):
    before = await sql(cluster, "SELECT sealed FROM broker_logins WHERE client_id = %s", sides[0].id)
    rotating = asyncio.create_task(cluster.calls[0].call("admin", "POST", "/v1/sealing-key/rotation", WHY))
    while not rotating.done():
        assert [await denials(side, place()) for side in sides] == [[], []]
    assert (await rotating).body == {"edition": 1, "behind": 0, "rotation_due": False}
    assert {each[:2] for each in await sql(cluster, "SELECT sealed FROM broker_logins")} == {"1."}

    # As a crash midway would leave it.
    await sql(cluster, "UPDATE broker_logins SET sealed = %s WHERE client_id = %s", before[0], sides[0].id)
    assert (await state_of(cluster.calls[1]))["behind"] == 1
    await restart(cluster, 1)

    async def is_finished():
        return (await state_of(cluster.calls[1]))["behind"] == 0

    await eventually(is_finished)
    assert await denials(sides[1], place()) == []


async def state_of(calls):
    return (await calls.call("admin", "GET", "/v1/sealing-key")).body


async def restart(cluster, number, **settings):
    gateway = cluster.nodes[number].gateway
    await gateway.stop()
    gateway.settings |= settings
    await gateway.start()


async def until_ready(cluster):
    async def is_ready():
        return all([(await calls.call(None, "GET", "/readyz")).http == 200 for calls in cluster.calls])

    await eventually(is_ready, 60)


async def test_a_new_secret_is_rolled_out_and_a_process_left_with_the_old_one_stops(cluster, sides):
    """The last in this file, since it spoils the cluster."""
    old = cluster.nodes[0].gateway.settings["secret_key"]
    holder = await Holder.ready(sides[0])
    service = (await cluster.calls[0].call("admin", "POST", "/v1/service-keys", WHY | {"role": "admin"})).body
    for calls in cluster.calls:
        calls.facts["tokens"]["admin"] = service["secret"]

    await restart(cluster, 1, secret_key="n" * 32, old_secret_key=old)

    assert await holder.can_read()
    assert (await state_of(cluster.calls[1]))["rotation_due"]
    rotations = [
        await calls.call("admin", "POST", "/v1/sealing-key/rotation", WHY) for calls in cluster.calls
    ]
    assert [reply.http for reply in rotations] == [409, 200]
    stored = await sql(cluster, "SELECT sealed FROM broker_logins")
    assert {Vault(old).unseal(each) for each in stored} == {None}
    assert all(Vault("n" * 32).unseal(each) for each in stored)

    async def says_why():
        return "secret was replaced" in str((await cluster.calls[0].call(None, "GET", "/readyz")).body)

    await eventually(says_why)
