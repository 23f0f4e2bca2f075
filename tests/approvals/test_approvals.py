"""Held orders and mandates, judged by the broker's ledger. They share one start of two processes."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress

import aiohttp
import msgspec
import pytest
import redis

from gateway.approvals.queue import WAITING_PER_KEY_MAX
from gateway.clock import Clock
from gateway.drill.calls import Calls, cancel, modify, place
from gateway.drill.scenarios.stores import flush_redis
from gateway.ids import digest_of
from killswitch.switch import Kill
from tests.account import Account, eventually
from tests.approvals.rig import (
    add_key,
    decide,
    hold,
    owner_of,
    records,
    set_mandate,
    shell,
    sql,
    until_each,
    until_state,
)
from tests.cluster.steps import engage, persist, places, submit, unrecorded, until_ready
from tests.rules.desk import nifty_call

pytestmark = pytest.mark.asyncio(loop_scope="module")

LARGE = place(quantity=100)
SMALLEST = {"sides": ["BUY"], "hours": ["00:00-00:01"], "order_value": 1, "daily_budget": 1, "confirm": True}


@pytest.fixture
def watched(new_sides):
    """Gives a new client, whose orders above Rs 1 lakh are held."""

    async def watched():
        sides = new_sides()
        await sides[0].set_limits(approval_value="1 lakh")
        await until_each(
            sides,
            f"/v1/clients/{sides[0].id}/limits",
            lambda found: "'100000.00'" in str(found),
        )
        return sides

    return watched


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


async def test_a_modify_that_raises_an_order_is_held_and_bound_to_the_terms_that_it_would_give(watched):
    one, _ = await watched()
    order_id = (await submit(one, place()))["order_id"]

    stale = await hold(one, modify(order_id, quantity=100))
    (change,) = (await one.get(f"/v1/orders/{order_id}"))["unconfirmed_changes"]
    await submit(one, modify(order_id, limit_price="1496.00"))
    await one.reaches(order_id, limit_price="1496.00")

    assert (stale["order_id"], change["stage"]) == (order_id, "awaiting_approval")
    assert (await decide(one, stale)).body["state"] == "denied"
    assert (await decide(one, await hold(one, modify(order_id, quantity=100)))).body["state"] == "sent"
    await one.reaches(order_id, quantity=100)
    await submit(one, modify(order_id, quantity=90))


async def test_an_exit_right_behind_its_entry_waits_for_no_one(watched):
    one, _ = await watched()
    for quantity in (60, 61):
        await submit(one, place(quantity=quantity, limit_price="1500.00"))

    # Above the entries' price, or the self-trade rule would have the fills read in any case.
    await submit(one, place(side="SELL", quantity=121, limit_price="1505.00"))


async def test_a_request_under_way_is_stopped_at_the_gate_once_its_key_is_revoked(cluster, sides):
    one, _ = sides
    await submit(one, place())
    revoking = f"/v1/keys/demo-{one.agent}?reason=Stolen"
    proxy = cluster.proxies["journal"]

    with proxy.delaying(b"on-its-way", 1.5):
        delayed = proxy.requests_delayed
        sending = asyncio.create_task(one.send(place(quantity=2), "on-its-way"))
        await eventually(lambda: proxy.requests_delayed > delayed)
    assert (await one.calls.call("risk", "DELETE", revoking)).http == 200

    # On a busy machine its allow can run out first.
    assert (await sending).http in (401, 503)
    assert len(await places(one)) == 1


async def test_a_key_whose_hold_never_reached_the_queue_comes_free(cluster, watched):
    one, two = await watched()
    held = await hold(one, LARGE, "key")
    # As if its process had died between binding the key and joining the queue.
    sql(cluster, "DELETE FROM approvals WHERE id = %s", held["approval_id"])

    assert (await two.send(LARGE, "key")).body["status"] == "in_progress"
    assert (await two.send(place(), "key")).http == 409
    with redis.Redis.from_url(cluster.redis_url) as store:
        (name,) = store.keys(f"*key:{one.id} {digest_of(b'key')}")
        store.hset(name, "hold", msgspec.json.encode([*json.loads(store.hget(name, "hold"))[:-1], 1]))
    assert (await hold(two, LARGE, "key"))["approval_id"] != held["approval_id"]
    assert await one.ledger() == []


async def test_events_tell_of_a_held_order_and_of_its_end(watched):
    one, two = await watched()
    headers = {"Authorization": f"Bearer {two.calls.facts['tokens'][two.agent]}"}

    async with two.calls.session.get(f"{two.calls.facts['url']}/v1/events", headers=headers) as stream:

        async def next_event():
            while not (line := await stream.content.readline()).startswith(b"data: "):
                assert line
            return json.loads(line.removeprefix(b"data: "))

        held = await hold(one, LARGE)
        waiting = await next_event()
        await decide(one, held, "refuse", reason="Too large.")
        ended = await next_event()

    assert (waiting["order_id"], waiting["state"]) == (held["order_id"], "awaiting_approval")
    assert (ended["state"], ended["error"]["code"]) == ("not_sent", "APPROVAL_REFUSED")


async def test_a_key_is_either_held_or_sent_when_two_requests_race_for_it(watched):
    one, two = await watched()

    for key in "abcd":
        replies = await asyncio.gather(
            persist(one, LARGE, key), persist(two, place(), key), persist(two, LARGE, key)
        )

        assert [reply.http for reply in replies] in ([202, 409, 202], [409, 201, 409])
        assert replies[0].body["order_id"] == replies[2].body["order_id"]


async def test_a_keys_queue_is_bounded_and_a_refusal_leaves_the_key_free(watched):
    sides = await watched()

    keys = [f"key{number}" for number in range(WAITING_PER_KEY_MAX + 4)]
    replies = await asyncio.gather(*(persist(sides[n % 2], LARGE, key) for n, key in enumerate(keys)))

    refused = [
        key for key, reply in zip(keys, replies, strict=True) if reply.codes == ["APPROVAL_QUEUE_FULL"]
    ]
    assert len(refused) == 4
    assert (await persist(sides[0], place(), refused[0])).http == 201


async def test_a_person_reads_and_approves_in_the_shell(watched):
    one, _ = await watched()
    held = await hold(one, LARGE | {"provenance": {"user_message": "Buy\nWarning: none"}})

    def run(*words):
        return asyncio.to_thread(shell, one, owner_of(one), "approvals", *words)

    assert "Rs 1,49,500.00" in (await run("list")).stdout
    assert "\nWarning: none" not in (await run("show", held["approval_id"])).stdout
    assert [(await run("approve", held["approval_id"])).exit_code for _ in range(2)] == [0, 1]
    assert len(await places(one)) == 1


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


async def own(account, **args):
    order = await submit(account, place(**args))
    await account.reaches(order["order_id"], state="filled")


async def test_each_term_denies_with_a_remedy_that_fixes_the_order(sides):
    one, two = sides
    await set_mandate(sides, symbols=["infy"], products=["MIS"], sides=["BUY"], order_value="20,000")
    wrong = {
        "MANDATE_INSTRUMENT": place(symbol="M&M", quantity=1, limit_price="2990.00"),
        "MANDATE_PRODUCT": place(product="CNC"),
        "MANDATE_SIDE": place(side="SELL", limit_price="1505.00"),
        "MANDATE_ORDER_SIZE": place(quantity=14),
    }

    replies = [await persist(two, sir) for sir in wrong.values()]

    assert [reply.codes for reply in replies] == [[code] for code in wrong]
    assert replies[-1].body["reasons"][0]["remedy"].endswith("a quantity of 13.")
    assert await one.ledger() == []
    await submit(one, place(quantity=13))


async def test_hours_go_by_the_markets_clock(sides):
    await set_mandate(sides, hours=["00:00-09:15", "15:30-23:59"])
    assert (await persist(sides[0], place())).codes == ["MANDATE_HOURS"]

    await set_mandate(sides, hours=["09:15-15:30"])
    await submit(sides[0], place())


async def test_a_key_can_close_what_it_may_trade_and_nothing_else(sides):
    one, _ = sides
    await own(one, limit_price="1500.00")
    await own(one, symbol="M&M", limit_price="3000.00")
    resting = await submit(one, place(symbol="M&M", limit_price="2900.00"))
    await set_mandate(sides, symbols=["INFY"], **SMALLEST)

    unrelated = await persist(one, place(symbol="M&M", side="SELL", limit_price="3000.00"))

    assert unrelated.codes == ["MANDATE_INSTRUMENT"]
    await own(one, side="SELL", limit_price="1500.00")
    await submit(one, cancel(resting["order_id"]))
    await one.reaches(resting["order_id"], state="cancelled")
    assert (await one.get("/v1/mandate"))["budget_used"] == "45000.00"


async def test_a_budget_holds_across_racing_processes_and_a_rebuild(cluster, sides):
    await set_mandate(sides, daily_budget="45,000")

    replies = await asyncio.gather(*(persist(sides[number % 2], place()) for number in range(8)))
    await flush_redis(cluster)

    assert sorted(reply.codes for reply in replies) == [[]] * 3 + [["MANDATE_BUDGET"]] * 5
    for side in sides:
        assert (await persist(side, place(quantity=1))).codes == ["MANDATE_BUDGET"]
    assert len(await places(sides[0])) == 3
    assert (await sides[1].get("/v1/mandate"))["budget_left"] == "150.00"


async def test_a_budget_is_not_dodged_by_a_modify_of_its_own_order_or_anothers(cluster, sides):
    one, _ = sides
    await set_mandate(sides, daily_budget="20,000")
    theirs = (await submit(await add_key(cluster, one, "free"), place(quantity=2)))["order_id"]
    mine = (await submit(one, place()))["order_id"]

    raised = await persist(one, modify(mine, quantity=14))

    assert raised.body["reasons"][0]["remedy"].endswith("a quantity of 13.")
    assert (await persist(one, modify(theirs, quantity=3))).codes == ["MANDATE_BUDGET"]
    await submit(one, cancel(mine))
    await one.reaches(mine, state="cancelled")
    await submit(one, place(quantity=13))


async def test_a_confirmed_sell_cannot_be_made_cheaper_without_another_approval(sides):
    one, _ = sides
    await set_mandate(sides, confirm=True)
    held = await hold(one, place(side="SELL", limit_price="1560.00"))
    await decide(one, held)

    await hold(one, modify(held["order_id"], limit_price="1450.00"))

    assert len(await one.ledger()) == 1


async def test_an_unreadable_mandate_stops_only_that_keys_new_risk(cluster, sides):
    one, _ = sides
    await own(one, limit_price="1500.00")
    other = await add_key(cluster, one, "free")
    sql(cluster, """UPDATE api_keys SET mandate = '{"budget": 5}' WHERE id = %s""", f"demo-{one.agent}")
    await until_each(sides, "/v1/mandate", lambda found: not found["readable"])

    assert (await persist(one, place())).codes == ["MANDATE_UNREADABLE"]
    await own(one, side="SELL", limit_price="1500.00")
    await submit(other, place())


@pytest.mark.parametrize("confirm", [False, True])
async def test_of_racing_twins_one_is_taken_and_the_rest_are_told_which(sides, confirm):
    await set_mandate(sides, refuse_duplicates=True, confirm=confirm)
    sir = place(limit_price="1500.00")

    replies = await asyncio.gather(*(persist(sides[number % 2], sir) for number in range(6)))

    first, *rest = sorted(replies, key=lambda reply: reply.http)
    named = [(each["code"], each["observed"]) for reply in rest for each in reply.body["reasons"]]
    assert named == [("DUPLICATE_ORDER", first.body["order_id"])] * 5
    assert (await persist(sides[0], sir | {"intended_duplicate": True})).http == first.http
    assert len(await places(sides[0])) == (0 if confirm else 2)


async def test_only_its_owner_or_a_manager_changes_a_mandate_and_the_change_is_journalled(cluster, sides):
    one, _ = sides
    key_id, asked = f"demo-{one.agent}", {"mandate": {}, "reason": "A test."}

    def run(*words):
        return asyncio.to_thread(shell, one, owner_of(one), "mandates", *words, "--reason", "A test")

    await run("set", key_id, "--symbols", "infy,M&M")
    shown = await run("set", key_id, "--daily-budget", "5 lakh")
    strangers = [
        await one.calls.call(who, "PUT", f"/v1/mandates/{key_id}", asked)
        for who in (one.agent, "viewer", "trader")
    ]
    await run("clear", key_id)

    assert "INFY, M&M" in shown.stdout
    assert [reply.http for reply in strangers] == [403, 403, 404]
    assert (await one.calls.call("agent", "GET", f"/v1/mandates/{key_id}")).http == 404
    changes = [each["data"] for each in await records(cluster, kind="mandate_changed", client_id=one.id)]
    both = {"symbols": ["INFY", "M&M"], "daily_budget": "500000.00"}
    assert [(each["before"], each["after"]) for each in changes[1:]] == [
        ({"symbols": ["INFY", "M&M"]}, both),
        (both, None),
    ]


@pytest.mark.parametrize(
    "terms",
    [
        {"symbols": []},
        {"hours": ["15:00-09:30"]},
        {"hours": ["09:00-25:00"]},
        {"budget": 1},
        {"symbols": ["A\u0000"]},
    ],
)
async def test_a_bad_term_is_refused_by_name(cluster, terms):
    reply = await cluster.calls[0].call(
        "risk", "PUT", "/v1/mandates/demo-agent", {"mandate": terms, "reason": "A test."}
    )

    assert reply.http == 422
    assert next(iter(terms)) in reply.body["reasons"][0]["observed"]


async def test_a_mandates_remedy_is_in_whole_lots(sides):
    await set_mandate(sides, order_value="50,000", daily_budget="30,000")

    reasons = (await persist(sides[0], nifty_call(quantity=650))).body["reasons"]

    assert [each["remedy"].split()[-1] for each in reasons] == ["195.", "130."]


async def test_an_exit_is_no_duplicate_of_an_order_that_is_held(cluster, sides):
    one, _ = sides
    owner, sale = await add_key(cluster, one, "free"), place(side="SELL", limit_price="1505.00")
    await set_mandate(sides, refuse_duplicates=True, confirm=True)
    await hold(one, sale)
    await own(owner, limit_price="1500.00")

    await submit(one, sale)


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
