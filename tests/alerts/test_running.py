"""Alerts from a running gateway, as a webhook receives them."""

import json
import signal

import pytest

from brokers.model import Login
from gateway.alerts import outbox
from gateway.directory.vault import KEY_FILE, Vault
from gateway.drill.calls import cancel, place
from tests.account import eventually
from tests.alerts.receivers import Hook, Mailbox
from tests.freezing import frozen
from tests.gate.inside import Inside
from tests.rules.desk import Desk, settled

SETTINGS = {
    "demo_clients": 20,
    "alert_look_seconds": 0.1,
    "alert_rearm_seconds": 1.5,
    "unknown_alert_seconds": 0.2,
    "reconcile_seconds": 0.5,
}


@pytest.fixture
def desk(served, http, tmp_path):
    return Desk(served, http, tmp_path)


@pytest.fixture
def inside(served, calls):
    return Inside(served, calls)


@pytest.fixture
async def hook(desk):
    with Hook() as hook:
        await add(desk.calls, "hook", hook.target)
        yield hook
        desk.change("alerts", "remove", "hook", who="admin")


async def add(calls, name, target, **more):
    asked = {"target": target, "reason": "A test", **more}
    reply = await calls.call("admin", "PUT", f"/v1/alert-destinations/{name}", asked)
    assert reply.http == 200, reply.body


async def kill(calls, client_id):
    asked = {"scope": "client", "target": client_id, "reason": "A test"}
    reply = await calls.call("risk", "POST", "/v1/kill-switches", asked)
    assert reply.http == 201, reply.body
    return reply.body["id"]


async def deliveries(desk, about, state):
    async def look():
        reply = await desk.calls.call("risk", "GET", "/v1/alerts?topic=kill_engaged")
        found = [each for each in reply.body.get("items", ()) if about in str(each["items"])]
        return found and {each["state"] for each in found[0]["deliveries"]} == {state} and found

    (alert,) = await eventually(look)
    return alert["deliveries"]


def query(inside, statement, *values):
    with inside.connect() as database:
        cursor = database.execute(statement, values)
        return cursor.fetchall() if cursor.description else None


async def test_a_kill_is_told_when_engaged_and_when_lifted_to_those_who_want_each(desk, hook, account):
    with Mailbox() as mailbox:
        server = ("--host", mailbox.target["host"], "--port", mailbox.target["port"])
        people = ("--from", "pehra@firm.test", "--to", "risk1@firm.test")
        desk.change("alerts", "email", "mail", *server, *people, "--topic", "kill_lifted", who="admin")
        kill_id = await kill(desk.calls, account.id)
        await desk.calls.call("risk", "DELETE", f"/v1/kill-switches/{kill_id}?reason=Checked")
        (message,) = await eventually(lambda: mailbox.messages)
        (engaged,) = await eventually(lambda: hook.told("kill_engaged", kill_id))
        assert await eventually(lambda: hook.told("kill_lifted", kill_id))
        assert "mail: delivered" in await eventually(
            lambda: (
                "pending" not in (listed := desk.pehra("alerts", "list", "--topic", "kill_lifted")) and listed
            )
        )
        desk.change("alerts", "remove", "mail", who="admin")

    assert f"client {account.id}" in engaged["items"][0]
    assert (len(mailbox.messages), message["Subject"]) == (1, "[Pehra] Kill switch lifted")


async def test_a_nearly_used_limit_is_told_once_and_again_only_after_it_has_cleared(hook, account, inside):
    async def order():
        return (await settled(account, place())).body["order_id"]

    def told():
        return hook.told("limit_nearly_used", f"{account.id}: exposure")

    def seen_ms():
        return query(inside, "SELECT seen_ms FROM alert_conditions WHERE key LIKE %s", f"{account.id} %")

    await account.set_limits(exposure="16000")
    order_id = await order()
    (alert,) = await eventually(told)
    ((first_ms,),) = seen_ms()
    await eventually(lambda: seen_ms()[0][0] > first_ms + 1_600)
    assert len(told()) == 1
    await settled(account, cancel(order_id))
    await eventually(lambda: not seen_ms())
    await order()

    await eventually(lambda: len(told()) == 2)
    assert "16,000" in alert["items"][0]


async def test_an_ageing_unknown_order_is_told(hook, account):
    await settled(account, place(quantity=1))
    await account.calls.sim("faults", {"next_write": "timeout_400"})
    reply = await settled(account, place())

    assert reply.body["status"] == "unknown"
    assert await eventually(lambda: hook.told("unknown_order", reply.body["order_id"]))


async def test_a_held_order_is_told(hook, account):
    await account.set_limits(approval_value="1000")
    reply = await settled(account, place())

    assert reply.body["status"] == "awaiting_approval"
    assert await eventually(lambda: hook.told("approval_waiting", f"{account.id}: "))


async def test_a_waiting_sign_off_is_told(hook, inside):
    query(
        inside,
        "INSERT INTO sign_offs VALUES ('s1', 'limits', 'Raise it', '', 'risk1', 0, 9e12, 'pending', '', 1)",
    )

    assert await eventually(lambda: hook.told("sign_off_waiting", "risk1 asks for sign-off s1: Raise it"))


async def test_a_missing_file_is_told_also_to_a_destination_added_later(desk, inside):
    query(inside, "DELETE FROM reference_data WHERE kind = 'mwpl'")
    await eventually(lambda: "No mwpl" in desk.pehra("alerts", "list", "--topic", "stale_file"))
    with Hook() as late:
        await add(desk.calls, "late", late.target, topics=["stale_file"])
        assert await eventually(lambda: late.told("stale_file", "No mwpl"))
        desk.change("alerts", "remove", "late", who="admin")


async def test_a_thousand_expired_logins_make_one_alert(hook, inside):
    vault = Vault((inside.gateway.data_dir / KEY_FILE).read_text())
    names = [f"C{number}" for number in range(1_000)]
    with inside.connect() as database:
        database.execute(
            "INSERT INTO clients (id, status, segments) SELECT unnest(%s::text[]), 'active', '{}'", [names]
        )
        sealed = [vault.seal(Login(name, "key", "token")) for name in names]
        database.execute(
            "INSERT INTO broker_logins SELECT unnest(%s::text[]), 'l1', unnest(%s::text[]), 1",
            [names, sealed],
        )
    (alert,) = await eventually(lambda: hook.told("broker_login_expired"))
    query(inside, "DELETE FROM broker_logins WHERE id = 'l1'")

    assert (alert["count"], len(alert["items"])) == (1_000, 50)


async def test_a_topic_that_keeps_arising_is_gathered_unless_it_is_urgent(hook, inside):
    def arise(key, *, urgent=False):
        query(inside, "INSERT INTO alert_conditions VALUES ('storm', %s, '', %s, 0, NULL)", key, urgent)

    for number in range(outbox.BURST):
        query(inside, "INSERT INTO alerts VALUES (%s, 'storm', 9e12, 1, '{x}')", f"earlier{number}")
    arise("one")
    query(inside, "INSERT INTO alert_conditions VALUES ('calm', 'one', '', false, 0, NULL)")
    await eventually(lambda: hook.told("calm"))
    arise("two", urgent=True)

    assert [alert["count"] for alert in await eventually(lambda: hook.told("storm"))] == [2]
    query(inside, "DELETE FROM alerts WHERE topic = 'storm'")


async def test_a_kill_while_the_database_is_down_is_told_then_and_not_again(desk, hook, account, inside):
    with frozen(desk.gateway.facts["pids"]["postgres"]):
        await eventually(lambda: _is_unready(inside))
        kill_id = await kill(desk.calls, account.id)
        await eventually(lambda: hook.told("kill_engaged", kill_id))
    await inside.until_ready()

    assert [each["attempts"] for each in await deliveries(desk, kill_id, "delivered")] == [1]
    assert len(hook.told("kill_engaged", kill_id)) == 1


async def _is_unready(inside):
    return (await inside.readiness()).http == 503


async def test_only_an_admin_chooses_destinations_and_bad_ones_are_named(desk, calls):
    with Hook(500) as hook:
        asked = {"target": hook.target, "reason": "A test"}
        assert (await calls.call("risk", "PUT", "/v1/alert-destinations/a", asked)).http == 403
        for change, named in (({"secret": "whsec_tooshort"}, "secret"), ({"kind": "pager"}, "target")):
            reply = await calls.call(
                "admin", "PUT", "/v1/alert-destinations/a", asked | {"target": hook.target | change}
            )
            assert (reply.http, named in str(reply.body), "tooshort" in str(reply.body)) == (422, True, False)
        assert "`topic`" in desk.run("alerts", "list", "--topic", "weather").stderr

        made = desk.change(
            "alerts", "webhook", "a", "--url", hook.url, "--topic", "backup_taken", "--json", who="admin"
        )
        hook.secret = json.loads(made)["secret"]
        assert "answered 500" in desk.run("alerts", "test", "a", who="admin").stderr
        assert "Delivered" in desk.pehra("alerts", "test", "a", who="admin")
        desk.change("alerts", "remove", "a", who="admin")

    assert len(hook.told("test")) == 1
    assert "No alert destination" in desk.run("alerts", "test", "a", who="admin").stderr


async def test_a_failed_delivery_outlives_a_crash_and_nothing_else_is_repeated_or_leaked(
    desk, new_account, inside
):
    first, second = new_account(), new_account()
    with Hook() as hook:
        await add(desk.calls, "hook", hook.target, topics=["kill_engaged", "stale_file"])
        await deliveries(desk, told_id := await kill(desk.calls, first.id), "delivered")
        stale = len(await eventually(lambda: hook.told("stale_file")))
        hook.statuses = [503] * 100
        untold_id = await kill(desk.calls, second.id)

        async def has_failed():
            return (await deliveries(desk, untold_id, "pending"))[0]["problem"]

        assert await eventually(has_failed) == "the webhook answered 503"
        shown = [desk.pehra("alerts", each, "--json") for each in ("list", "destinations")]
        stored = query(inside, "SELECT * FROM alert_destinations")
        records = await desk.restart(signal.SIGKILL)
        hook.statuses = []
        # An attempt that the crash cut short would otherwise keep its claim for a while.
        query(inside, "UPDATE alert_deliveries SET due_ms = 1 WHERE due_ms IS NOT NULL")
        (delivery,) = await deliveries(desk, untold_id, "delivered")

    assert delivery["attempts"] > 1
    assert (
        len({headers["webhook-id"] for _, headers, body, _ in hook.requests if untold_id.encode() in body})
        == 1
    )
    assert (len(hook.told("kill_engaged", told_id)), len(hook.told("stale_file"))) == (1, stale)
    changes = [each["data"] for each in records if each["kind"] == "alert_destination_changed"]
    assert changes[-1]["after"]["address"] == hook.url.removesuffix(hook.path)
    everything = str([shown, stored, records, desk.gateway.log_file.read_text()])
    assert hook.path not in everything
    assert hook.secret not in everything
