"""A key's mandate, judged by the broker's ledger."""

import asyncio

import pytest

from gateway.drill.calls import cancel, modify, place
from gateway.drill.scenarios.stores import flush_redis
from tests.approvals.rig import (
    add_key,
    decide,
    hold,
    own,
    owner_of,
    records,
    set_mandate,
    shell,
    sql,
    until_each,
)
from tests.cluster.steps import persist, places, submit
from tests.rules.desk import nifty_call

pytestmark = pytest.mark.asyncio(loop_scope="package")


SMALLEST = {"sides": ["BUY"], "hours": ["00:00-00:01"], "order_value": 1, "daily_budget": 1, "confirm": True}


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
