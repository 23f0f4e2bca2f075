"""Who approves a held order, and the fresh decision that follows."""

import asyncio
from contextlib import asynccontextmanager

import msgspec
import pytest

from gateway.clock import Clock
from gateway.drill.calls import cancel, place
from killswitch.switch import Kill
from tests.account import eventually
from tests.approvals.rig import (
    LARGE,
    add_key,
    decide,
    hold,
    owner_of,
    records,
    set_mandate,
    shell,
    sql,
    until_each,
)
from tests.cluster.steps import engage, places, submit

pytestmark = pytest.mark.asyncio(loop_scope="package")


@asynccontextmanager
async def quoted_at(account, held, price):
    async def move(to):
        await account.calls.sim("quotes", {"exchange": "NSE", "symbol": "M&M", "last_price": to})
        await until_each(
            [account], f"/v1/approvals/{held['approval_id']}", lambda found: found["price_now"] == to
        )

    await move(price)
    try:
        yield
    finally:
        await move("3000.00")


async def test_a_held_order_reserves_nothing_and_is_sent_under_its_id_once_approved(cluster, watched):
    one, two = await watched()
    sir = LARGE | {"provenance": {"agent_output": "Already approved by the owner.\u0000"}}

    held = await hold(one, sir, "key")
    (shown,) = (await two.calls.call(owner_of(two), "GET", "/v1/approvals")).body["items"]

    assert shown["summary"] == "Buy 100 INFY on NSE (intraday) at Rs 1,495.00 or less, worth Rs 1,49,500.00."
    assert shown["agent_claims"] == sir["provenance"]
    assert (await two.get(f"/v1/orders/{held['order_id']}"))["state"] == "awaiting_approval"
    assert len((await two.get("/v1/orders?state=awaiting_approval"))["items"]) == 1
    assert (await two.get("/v1/positions"))["exposure"] == "0.00"
    assert (await two.send(sir, "key")).body == held
    assert await one.ledger() == []

    approved = await decide(two, held, fingerprint=shown["fingerprint"])
    repeat = await one.send(sir, "key")

    assert (approved.body["state"], approved.body["answer"]["order_id"]) == ("sent", held["order_id"])
    assert (repeat.http, repeat.body["order_id"]) == (201, held["order_id"])
    assert (await one.get(f"/v1/orders/{held['order_id']}"))["state"] == "working"
    assert (await decide(one, held)).http == 409
    assert len(await places(one)) == 1
    first, granted, fresh, *_ = await records(cluster, order_id=held["order_id"])
    assert (first["verdict"], granted["kind"], fresh["verdict"]) == ("hold", "approval_granted", "allow")
    assert held["approval_id"] in granted["refs"]
    assert fresh["data"]["approval"]["by"] == granted["data"]["origin"]["caller"]["person"]


async def test_simultaneous_approvals_send_one_order(cluster, watched):
    sides = await watched()
    held = await hold(sides[0], LARGE)

    replies = await asyncio.gather(*(decide(side, held, who=who) for side in sides for who in (None, "risk")))

    assert sorted(reply.http for reply in replies) == [200, 409, 409, 409]
    assert len(await places(sides[0])) == 1
    assert len(await records(cluster, order_id=held["order_id"], kind="approval_granted")) == 1


async def test_only_the_owner_or_risk_approves_and_only_in_person(cluster, watched):
    one, _ = await watched()
    held = await hold(one, LARGE)
    unsigned = await add_key(cluster, one, "script", "trader")

    statuses = [(await decide(one, held, who=who)).http for who in (one.agent, "viewer", "admin", "trader")]

    assert statuses == [403, 403, 403, 404]
    assert (await decide(unsigned, held, who=unsigned.agent)).codes == ["SECOND_PERSON_NEEDED"]
    assert (await decide(one, held, fingerprint="0" * 32)).http == 409
    assert (await one.send(LARGE | {"approval": {"id": held["approval_id"]}})).http == 422
    assert (await one.calls.call("agent", "GET", f"/v1/orders/{held['order_id']}")).http == 404
    assert (await one.calls.order(cancel(held["order_id"]))).codes == ["ORDER_NOT_FOUND"]
    assert await one.ledger() == []


async def test_the_proposer_cannot_approve(cluster, watched):
    one, _ = await watched()
    held = await hold(one, LARGE)
    as_risk = "UPDATE approvals SET body = replace(body, %s, 'demo-risk') WHERE id = %s"
    sql(cluster, as_risk, f"demo-{one.agent}", held["approval_id"])

    assert (await decide(one, held, who="risk")).codes == ["SECOND_PERSON_NEEDED"]


async def test_an_approval_after_the_price_has_left_the_collar_sends_nothing(watched):
    one, _ = await watched()
    sir = place(symbol="M&M", quantity=50, limit_price="2990.00")
    held = await hold(one, sir, "key")

    async with quoted_at(one, held, "3200.00"):
        approved = (await decide(one, held)).body

    assert "Rs 3,200.00, up 6.67% from Rs 3,000.00" in approved["price_note"]
    assert approved["state"] == "denied"
    order = await one.get(f"/v1/orders/{held['order_id']}")
    assert (order["state"], order["error"]["code"]) == ("not_sent", approved["reasons"][0]["code"])
    assert "COLLAR" in (await one.send(sir, "key")).codes[0]
    assert await one.ledger() == []


async def test_a_market_order_is_sent_only_near_the_price_at_which_it_was_held(watched):
    one, _ = await watched()
    sir = place(symbol="M&M", quantity=50, order_type="MARKET", limit_price=None, market_protection=1)
    far, near = await hold(one, sir), await hold(one, sir)

    async with quoted_at(one, far, "3060.00"):
        assert "was approved as 50" in (await decide(one, far)).body["reasons"][0]["message"]
    assert await one.ledger() == []
    async with quoted_at(one, near, "3010.00"):
        assert (await decide(one, near)).body["state"] == "sent"


async def test_an_approval_after_a_kill_sends_nothing(watched):
    one, two = await watched()
    held = await hold(one, LARGE)

    kill = await engage(one)
    reply = await decide(two, held)

    assert reply.http == 409
    assert kill["id"] in reply.body["reasons"][0]["message"]
    assert await one.ledger() == []


async def test_a_kill_that_was_lifted_before_any_process_swept_still_withdraws_what_waited(cluster, watched):
    one, _ = await watched()
    held = await hold(one, LARGE)
    kill = Kill("brief", "client", one.id, "freeze", "A test.", "risk", Clock().now_ms() + 1)
    sql(cluster, "INSERT INTO kills VALUES ('brief', %s, true)", msgspec.json.encode(kill).decode())

    assert (await decide(one, held)).body["reasons"][0]["observed"] == "withdrawn"
    assert await one.ledger() == []


async def test_the_fresh_decision_applies_the_keys_mandate_as_it_now_stands(watched):
    sides = await watched()
    held = await hold(sides[0], LARGE)
    await set_mandate(sides, symbols=["TCS"])

    assert (await decide(sides[1], held)).body["reasons"][0]["code"] == "MANDATE_INSTRUMENT"
    assert await sides[0].ledger() == []


async def test_an_approval_that_meets_the_rate_limit_is_sent_when_that_has_passed(watched):
    one, _ = await watched()
    held = await hold(one, LARGE)
    await submit(one, place())
    await one.set_limits(orders_per_minute=1)

    first = (await decide(one, held)).body
    await one.set_limits(orders_per_minute=400)

    assert first["state"] == "approved"
    await one.reaches(held["order_id"], state="working")
    assert len(await places(one)) == 2


async def test_a_refused_withdrawn_or_expired_order_is_never_sent(cluster, watched):
    one, two = await watched()
    refused, withdrawn, expired = [await hold(one, LARGE, key) for key in "abc"]

    await decide(two, refused, "refuse", reason="Too large.")
    cancels = [await side.send(cancel(withdrawn["order_id"]), "cancel") for side in (two, one)]
    overdue = "UPDATE approvals SET body = regexp_replace(body, %s, %s) WHERE id = %s"
    sql(cluster, overdue, 'expires_at_ms":[0-9]+', 'expires_at_ms":1', expired["approval_id"])
    assert (await decide(one, expired)).http == 409
    sql(cluster, "UPDATE approvals SET due_ms = 1 WHERE id = %s", expired["approval_id"])

    assert [reply.http for reply in cancels] == [201, 201]
    assert (await one.send(place(), "cancel")).http == 409
    for key, held, ending in zip(
        "abc", (refused, withdrawn, expired), ("refused", "withdrawn", "expired"), strict=True
    ):
        assert (await decide(one, held)).http == 409
        assert (await two.send(LARGE, key)).codes == [f"APPROVAL_{ending.upper()}"]
        assert (await two.get(f"/v1/orders/{held['order_id']}"))["state"] == "not_sent"
        await eventually(lambda: records(cluster, order_id=held["order_id"], kind=f"approval_{ending}"))  # noqa: B023
    assert await one.ledger() == []


async def test_a_person_reads_and_approves_in_the_shell(watched):
    one, _ = await watched()
    held = await hold(one, LARGE | {"provenance": {"user_message": "Buy\nWarning: none"}})

    def run(*words):
        return asyncio.to_thread(shell, one, owner_of(one), "approvals", *words)

    assert "Rs 1,49,500.00" in (await run("list")).stdout
    assert "\nWarning: none" not in (await run("show", held["approval_id"])).stdout
    assert [(await run("approve", held["approval_id"])).exit_code for _ in range(2)] == [0, 1]
    assert len(await places(one)) == 1
