"""Onboarding, sign-offs and temporary limits, on a demo that is no longer single-user."""

import asyncio
import json
import signal
import time

import pytest

from gateway.directory.people import token_hash
from gateway.drill.calls import place
from tests.account import eventually
from tests.gate.inside import Inside, journal_rows
from tests.policy.firm_sources import CONTROL
from tests.rules.desk import denials, fill

SETTINGS = {"demo_clients": 20}
TOO_MANY = ["ORDER_QUANTITY_EXCEEDED"]
WAITING = 4
WHY = {"reason": "A test"}


@pytest.fixture(autouse=True)
def _two_people(desk):
    desk.change("sign-offs", "single-user", "off", who="admin")


@pytest.fixture
def sql(desk):
    def run(statement, *values):
        with Inside(desk.gateway, desk.calls).connect() as database:
            cursor = database.execute(statement, values)
            return cursor.description and cursor.fetchall()

    return run


def ask(desk, *words, who="risk"):
    result = desk.run(*words, "--reason", "A test", "--json", who=who)
    assert result.exit_code == WAITING, result.output
    return json.loads(result.stdout)["sign_off"]["id"]


async def decide(desk, sign_off, verb="approve", who="risk2"):
    return await desk.calls.call(who, "POST", f"/v1/sign-offs/{sign_off}/{verb}", {"reason": "Checked"})


async def waiting(desk):
    return (await desk.get("/v1/sign-offs?state=pending"))["items"]


async def limit(desk, account, name="order_quantity"):
    return (await desk.get(f"/v1/clients/{account.id}/limits"))[name]["value"]


async def test_the_tightening_part_acts_at_once_and_the_loosening_part_once_after_a_second_person(
    desk, account
):
    await account.set_limits(order_quantity=5)
    words = "limits", "set", "--client", account.id, "order_quantity=50", "exposure=2lakh"
    sign_off = ask(desk, *words)

    assert ask(desk, *words) == sign_off
    assert await limit(desk, account, "exposure") == "200000.00"
    assert await denials(account, place()) == TOO_MANY
    assert "order_quantity from 5 to 50" in desk.pehra("sign-offs", "show", sign_off, who="compliance")
    assert (await decide(desk, sign_off, who="risk")).codes == ["SECOND_PERSON_NEEDED"]
    assert (await decide(desk, sign_off, who="admin")).http == 403

    replies = await asyncio.gather(*(decide(desk, sign_off) for _ in range(4)))
    assert sorted(each.http for each in replies) == [200, 409, 409, 409]
    assert await denials(account, place()) == []
    await account.set_limits(order_quantity=5)
    assert (await decide(desk, sign_off)).http == 409
    assert await denials(account, place()) == TOO_MANY


async def test_a_key_may_tighten_but_is_neither_the_first_person_nor_the_second(desk, account):
    await Inside(desk.gateway, desk.calls).change(
        "INSERT INTO api_keys (id, token_sha256, role, revoked) VALUES ('desk', %s, 'risk', false)",
        token_hash(b"desk-key"),
    )

    async def as_key(method, path, **body):
        return await desk.calls.call(None, method, path, body | WHY, {"Authorization": "Bearer desk-key"})

    path = f"/v1/limits/client/{account.id}"
    mixed = await as_key("PATCH", path, limits={"order_quantity": 5, "exposure": "1 crore"})
    sign_off = ask(desk, "limits", "set", "--client", account.id, "order_quantity=")

    assert (
        mixed.codes
        == (await as_key("POST", f"/v1/sign-offs/{sign_off}/approve")).codes
        == ["SECOND_PERSON_NEEDED"]
    )
    assert await denials(account, place()) == TOO_MANY


@pytest.mark.parametrize("end", ["refused", "withdrawn", "stale", "expired", "altered"])
async def test_a_sign_off_that_has_ended_or_been_altered_changes_nothing(desk, account, sql, end):
    await account.set_limits(order_quantity=5)
    sign_off = ask(desk, "limits", "set", "--client", account.id, "order_quantity=50")
    if end == "refused":
        desk.change("sign-offs", "refuse", sign_off, who="risk2")
    elif end == "withdrawn":
        assert (await decide(desk, sign_off, "withdraw")).http == 403
        desk.change("sign-offs", "withdraw", sign_off)
    elif end == "stale":
        await account.set_limits(order_quantity=4)
    elif end == "expired":
        sql("UPDATE sign_offs SET expires_ms = 1 WHERE id = %s", sign_off)
    else:
        content = json.dumps([["client", account.id], {"values": {"order_quantity": 500}}]).encode()
        sql("UPDATE sign_off_contents SET content = %s WHERE id = %s", content, sign_off)

    assert (await decide(desk, sign_off)).http == 409
    assert (await desk.get(f"/v1/sign-offs/{sign_off}"))["state"] == end.replace("altered", "stale")
    assert await denials(account, place()) == TOO_MANY


async def test_a_sign_off_that_ends_while_it_is_being_approved_takes_its_change_with_it(desk, account, sql):
    """As when a stalled process's claim has lapsed, and another has decided."""
    await account.set_limits(order_quantity=5)
    sign_off = ask(desk, "limits", "set", "--client", account.id, "order_quantity=50")
    with Inside(desk.gateway, desk.calls).connect() as other:
        other.execute("UPDATE sign_offs SET state = 'refused' WHERE id = %s", (sign_off,))
        approving = asyncio.create_task(decide(desk, sign_off))
        await eventually(lambda: sql("SELECT 1 FROM pg_locks WHERE NOT granted"))

    assert (await approving).http == 409
    assert await denials(account, place()) == TOO_MANY


async def test_a_kill_holds_until_a_second_person_agrees_to_lift_it(desk, account):
    kill = await desk.calls.call(
        "risk", "POST", "/v1/kill-switches", {"scope": "client", "target": account.id} | WHY
    )
    sign_off = ask(desk, "lift", kill.body["id"])

    assert await denials(account, place()) != []
    desk.change("sign-offs", "approve", sign_off, who="risk2")
    assert await denials(account, place()) == []


async def test_a_policy_waits_and_is_shown_as_a_difference(desk):
    folder = desk.file(CONTROL, "pack/restricted_list.rego").parent
    result = desk.run("policy", "activate", folder, "--reason", "A test")

    assert (result.exit_code, (await desk.get("/v1/policy"))["firm_files"]) == (WAITING, [])
    assert "+package pehra.firm.restricted_list" in result.stdout
    assert (await decide(desk, (await waiting(desk))[0]["id"])).body["result"]["firm_files"] != []


async def test_an_algo_waits_to_be_registered_or_sped_up_but_loses_a_client_at_once(desk, account):
    async def put(clients, rate):
        entry = {"owner": "x", "box": "white", "clients": clients, "valid_from": "2026-04-01"} | WHY
        return await desk.calls.call("risk", "PUT", "/v1/algos/NSE/77", entry | {"orders_per_second": rate})

    first, order = await put([account.id], 10), place() | {"algo_id": "77"}
    assert await denials(account, order) == ["ALGO_ID_NOT_PERMITTED"]
    await decide(desk, first.body["sign_off"]["id"])
    assert await denials(account, order) == []

    assert (await put([], 20)).http == 202
    assert await denials(account, order) == ["ALGO_ID_NOT_PERMITTED"]
    assert (await desk.get("/v1/algos"))["items"][0]["orders_per_second"] == 10


async def test_declaring_single_user_needs_a_second_person(desk, account):
    sign_off = ask(desk, "sign-offs", "single-user", "on", who="admin")
    ask(desk, "limits", "set", "--client", account.id, "exposure=1cr")
    await decide(desk, sign_off)

    await account.set_limits(exposure="2 cr")
    assert await limit(desk, account, "exposure") == "20000000.00"


async def test_a_suspension_leaves_exits_and_a_block_does_not(desk, account):
    leave = place(side="SELL", limit_price="1505")
    await fill(account, place(limit_price="1500"))
    desk.change("clients", "suspend", account.id, who="admin")
    assert (await denials(account, place()), await denials(account, leave)) == (["CLIENT_INACTIVE"], [])

    desk.change("clients", "block", account.id)
    sign_off = ask(desk, "clients", "reinstate", account.id, who="admin")
    assert await denials(account, leave) == ["CLIENT_INACTIVE"]
    await decide(desk, sign_off)
    assert await denials(account, place()) == []


async def test_clients_are_created_once_and_listed_in_pages(desk):
    for code in ("pg_1", "pg_2", "pgx3"):
        desk.change("clients", "create", code, "--segments", "equity,currency", who="admin")

    assert "exists already" in desk.refusal("clients", "create", "pg_1")
    assert "only by case" in desk.refusal("clients", "create", "PG_1")
    first = await desk.get("/v1/clients?search=PG_&segment=currency&limit=1")
    second = await desk.get(f"/v1/clients?search=PG_&limit=1&after={first['next']}")
    assert [page["items"][0]["client_id"] for page in (first, second)] == ["pg_1", "pg_2"]
    assert second["next"] is None
    assert (await desk.calls.call("agent", "GET", "/v1/clients/pg_1")).http == 404


async def test_an_import_is_all_or_nothing_and_does_what_was_previewed(desk, account):
    async def imported():
        return [each["client_id"] for each in (await desk.get("/v1/clients?search=0071"))["items"]]

    rows = f"client_id,pan,order_quantity,group\n00711,ABCDE1234F,7,\n{account.id},,5,\n"
    refusal = desk.refusal("clients", "import", desk.file(rows + "00712,,many,nowhere\n"))
    assert "Row 4, order_quantity" in refusal
    assert "Row 4, group" in refusal
    file = desk.file(rows)
    assert "role risk" in desk.refusal("clients", "import", file, who="admin")

    def preview():
        return json.loads(desk.pehra("clients", "import", file, "--preview", "--json"))["plan"]

    outdated = preview()
    await account.set_limits(order_quantity=20)
    assert "Preview it again" in desk.refusal("clients", "import", file, "--expect", outdated)
    assert (await imported(), await denials(account, place())) == ([], [])

    assert "1 created, 1 changed" in desk.change("clients", "import", file, "--expect", preview())
    assert (await imported(), await denials(account, place())) == (["00711"], TOO_MANY)
    assert "leading zeros" in desk.refusal("clients", "import", desk.file("client_id\n711\n"))

    sign_off = ask(desk, "clients", "import", desk.file("client_id,exposure\n00713,1 cr\n00714,\n"))
    assert await imported() == ["00711"]
    assert (await decide(desk, sign_off)).body["result"]["created"] == 2
    assert await imported() == ["00711", "00713", "00714"]


async def test_a_temporary_tightening_hides_no_loosening_and_is_not_ended_by_one_person(desk, account):
    layer = "--client", account.id
    await account.set_limits(order_quantity=20)
    desk.change("limits", "set", *layer, "order_quantity=5", "--for", "2h")
    ask(desk, "limits", "end", "order_quantity", *layer)
    await decide(desk, ask(desk, "limits", "set", *layer, "order_quantity=30"))

    assert await denials(account, place()) == TOO_MANY
    assert "IST" in desk.pehra("limits", "show", account.id)
    assert "future" in desk.refusal("limits", "set", *layer, "order_quantity=1", "--until", "2020-01-01")


async def test_a_temporary_limit_ends_even_if_nothing_can_record_that(desk, account, sql):
    sql("INSERT INTO claims VALUES ('expiries', 9e15) ON CONFLICT (job) DO UPDATE SET until_ms = 9e15")
    soon = [{"limit": "order_quantity", "value": 50, "until_ms": int(time.time() * 1000) + 1_500}]
    statement = """INSERT INTO limits VALUES ('client', %s, '{"order_quantity": 5}', %s)"""
    await Inside(desk.gateway, desk.calls).change(statement, account.id, json.dumps(soon))
    await denials(account, place())
    await asyncio.sleep(soon[0]["until_ms"] / 1000 - time.time())

    assert await denials(account, place()) == TOO_MANY
    sql("DELETE FROM claims")


async def test_the_journal_has_both_people_each_imported_client_and_each_expiry_once(desk, account, sql):
    def is_cleared():
        return sql("SELECT 1 FROM limits WHERE subject = %s AND temporary = '[]'", account.id)

    await decide(desk, ask(desk, "limits", "set", "--client", account.id, "exposure=1cr"))
    desk.change("clients", "import", desk.file("client_id,pan\nJ1,ABCDE1234F\nJ2,zyxwv9876a\n"))
    desk.change("clients", "create", "J3", "--pan", "-", typed="ZYXWV9876A\n")
    desk.change("limits", "set", "--client", account.id, "order_quantity=5", "--for", "1h")
    ended = json.dumps([{"limit": "order_quantity", "value": 5, "until_ms": 1_000}])
    # The second time is as if a crash had come between the record and the database.
    for _ in range(2):
        sql("UPDATE limits SET temporary = %s WHERE subject = %s", ended, account.id)
        await eventually(is_cleared)
    await desk.gateway.stop(signal.SIGTERM)
    rows = journal_rows(desk.gateway)

    def about(client_id, kind):
        return [
            json.loads(row["body"])["data"]
            for row in rows
            if (row["client_id"], row["kind"]) == (client_id, kind)
        ]

    loosened, _, expiry = about(account.id, "limits_changed")
    assert (loosened["sign_off"]["asked_by"], loosened["sign_off"]["approved_by"]) == (
        "demo-risk",
        "demo-risk2",
    )
    assert (loosened["before"], loosened["after"]) == (None, {"limits": {"exposure": "10000000.00"}})
    assert (expiry["expired_ms"], expiry["after"]) == (1_000, loosened["after"])
    hashes = [about(each, "client_changed")[0]["after"]["pan_hash"] for each in ("J1", "J2", "J3")]
    assert hashes[0] != hashes[1] == hashes[2]
    assert "ZYXWV9876A" not in (json.dumps(rows) + desk.gateway.log_file.read_text()).upper()
