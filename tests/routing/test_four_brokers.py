"""One gateway with accounts at all four brokers."""

import asyncio
import json
import socket
import time

import pytest
import redis

from gateway.drill.calls import cancel, modify, place
from gateway.services.folder import SOCKETS_RECORD_NAME
from tests.account import Account, eventually, market_at
from tests.gate.inside import Inside

BROKERS = ["kite", "angel", "upstox", "groww"]
SETTINGS = {"demo_brokers": json.dumps(BROKERS), "demo_clients": 80, "demo_broker_windows": True}
M_AND_M = {"symbol": "M&M", "limit_price": "2990.00"}
CALL = {"exchange": "NFO", "symbol": "NIFTY27JAN26000CE", "product": "NRML", "quantity": 65}


@pytest.fixture
def account_at(served, calls):
    def unused(broker):
        number = next(each for each in served.unused_clients if BROKERS[(each - 1) % 4] == broker)
        account = Account(calls, number)
        account.broker = broker
        return account

    return unused


@pytest.fixture
def at_each(account_at):
    """Runs a story for a new account at each broker, all at once."""

    async def tell(story):
        await asyncio.gather(*(story(account_at(broker)) for broker in ("upstox", "groww", "kite", "angel")))

    return tell


async def as_risk(account, path, **body):
    reply = await account.calls.call("risk", "POST", path, body | {"reason": "A test."})
    assert reply.http in (200, 201), reply.body
    return reply.body


async def sent(account, *names):
    return [(each["op"], *(each["terms"][name] for name in names)) for each in await account.ledger()]


async def test_an_order_is_placed_modified_filled_and_cancelled_at_its_own_broker(at_each, calls):
    async def story(account):
        order = await account.submit(place(**M_AND_M))
        await account.submit(modify(order["order_id"], quantity=8))
        await calls.sim("fills", {"order_id": order["broker_order_id"], "quantity": 3})
        await account.reaches(order["order_id"], filled_quantity=3)
        await account.submit(cancel(order["order_id"]))
        await account.reaches(order["order_id"], state="cancelled", filled_quantity=3)
        await account.submit(place(**CALL, limit_price="195.00"))

        ledger = await account.ledger()
        assert [(each["broker"], each["op"]) for each in ledger] == [
            (account.broker, op) for op in ("place", "modify", "cancel", "place")
        ]
        placed = [(each["terms"]["symbol"], each["terms"]["quantity"]) for each in (ledger[0], ledger[3])]
        assert placed == [("M&M", 10), (CALL["symbol"], 65)]
        why = await calls.call("compliance", "GET", f"/v1/why/{order['order_id']}")
        assert why.body["steps"][0]["details"]["Broker"] == account.broker

    await at_each(story)


@pytest.mark.slow
async def test_a_lost_reply_is_found_by_its_tag_and_an_outside_order_is_seen(at_each):
    async def story(account):
        outside = {"exchange": "NSE", "symbol": "M&M", "side": "BUY", "product": "MIS"}
        await account.at_broker("outside-orders", **outside, quantity=1, price="2980.00")
        await account.at_broker("faults", next_write="drop_reply")

        reply = await account.send(place(**M_AND_M), key=account.id)
        await account.reaches(reply.body["order_id"], state="working")
        again = await account.send(place(**M_AND_M), key=account.id)

        assert (reply.body["status"], again.body["status"]) == ("unknown", "submitted")
        assert await sent(account, "tag") == [("place", reply.body["tag"])]
        orders = (await account.get("/v1/orders"))["items"]
        assert sorted((each["origin"], each["symbol"]) for each in orders) == [
            ("agent", "M&M"),
            ("outside", "M&M"),
        ]

    await at_each(story)


@pytest.mark.slow
async def test_an_order_in_what_the_master_lacks_shows_as_outside_and_is_taken_for_no_other(at_each, calls):
    new = {"exchange": "NSE", "symbol": "NEWCO"}
    await calls.sim("instruments", new | {"last_price": "100", "tick": "0.05", "lot": 1})

    async def story(account):
        await account.at_broker("outside-orders", **new, side="BUY", product="MIS", quantity=1, price="100")

        reply = await account.send(place())

        (order,) = (await account.get("/v1/orders"))["items"]
        assert order["origin"] == "outside"
        assert order["symbol"].startswith("NEWCO" if account.broker == "kite" else "?")
        assert (reply.http, await account.ledger()) == (403, [])

    await at_each(story)


@pytest.mark.slow
async def test_a_kill_cancels_and_a_square_off_flattens(at_each):
    async def story(account):
        bought = await account.submit(place(limit_price="1500.00"))
        resting = await account.submit(place(**M_AND_M))
        await account.reaches(bought["order_id"], state="filled")

        await as_risk(account, "/v1/kill-switches", scope="client", target=account.id)
        await account.reaches(resting["order_id"], state="cancelled")
        report = await as_risk(account, "/v1/square-offs", client_id=account.id)

        assert (report["flat"], report["problems"]) == (True, [])
        assert [each["op"] for each in await account.ledger()] == ["place", "place", "cancel", "place"]

    await at_each(story)


async def test_what_a_broker_cannot_do_is_denied_and_never_sent(account_at):
    async def story(account, sir, words):
        if sir.get("algo_id"):
            sir["algo_id"] = f"A{account.id}"
            await account.register_algo(sir["algo_id"])

        reply = await account.send(sir)

        assert (reply.http, reply.codes) == (403, ["BROKER_UNSUPPORTED"])
        assert words in reply.body["reasons"][0]["message"]
        assert await account.ledger() == []

    await asyncio.gather(
        story(account_at("groww"), place(validity="IOC"), "IOC validity"),
        story(account_at("angel"), place() | {"algo_id": True}, "no way to carry"),
        story(account_at("upstox"), place() | {"algo_id": True}, "by its name"),
    )


async def test_upstox_is_sent_a_registered_algos_name(account_at, calls):
    account = account_at("upstox")
    entry = {"owner": "Acme", "box": "white", "clients": [account.id], "valid_from": "2026-04-01"}
    await calls.call(
        "risk", "PUT", "/v1/algos/NSE/4471", entry | {"name": "Acme Momentum", "reason": "A test."}
    )

    await account.submit(place() | {"algo_id": "4471"})

    assert await sent(account, "algo") == [("place", "Acme Momentum")]


async def test_only_kite_is_sent_an_ordinary_order_in_the_last_seconds_of_the_day(at_each, calls):
    async def story(account):
        reply = await account.send(place(product="CNC"))

        assert reply.codes == ([] if account.broker == "kite" else ["BROKER_UNSUPPORTED"])

    async with market_at(calls, "2027-01-04T15:29:57+05:30"):
        await at_each(story)


@pytest.mark.parametrize("time_of_day", ["15:29:57", "15:55:00"])
async def test_a_holding_can_be_sold_up_to_the_close_and_after_it(at_each, calls, time_of_day):
    async def story(account):
        await account.at_broker("holdings", exchange="NSE", symbol="M&M", quantity=10, price="3000")

        await account.submit(place(symbol="M&M", side="SELL", product="CNC", limit_price="3000.00"))

        assert await sent(account, "side", "quantity") == [("place", "SELL", 10)]

    async with market_at(calls, f"2027-01-04T{time_of_day}+05:30"):
        await at_each(story)


async def test_no_second_at_angel_holds_more_than_nine_requests(account_at):
    account = account_at("angel")
    await account.set_limits(broker_orders_per_second=50)
    await account.submit(place())

    replies = await asyncio.gather(*(account.send(place(quantity=n)) for n in range(11, 41)))
    await asyncio.gather(
        *(account.submit(cancel(each.body["order_id"])) for each in replies if each.http == 201)
    )

    times = [each["at"] for each in await account.ledger()]
    assert {each.http for each in replies} == {201, 429}
    assert all(later - earlier > 1 for earlier, later in zip(times, times[9:], strict=False))


def redis_of(served):
    return redis.Redis(unix_socket_path=f"{(served.data_dir / SOCKETS_RECORD_NAME).read_text()}/redis.sock")


@pytest.mark.slow
async def test_angels_hour_keeps_room_for_cancels_and_exits_and_is_rebuilt(account_at, served, calls):
    account, inside = account_at("angel"), Inside(served, calls)
    bought = await account.submit(place(limit_price="1500.00"))
    resting = await account.submit(place(**M_AND_M))
    await account.reaches(bought["order_id"], state="filled")
    with redis_of(served) as store:
        (key,) = store.keys(f"*:minute:{account.id}")
        store.zadd(key, dict.fromkeys(range(898), round(time.time() - 1_800) * 1000))

        refused = await account.send(place(quantity=1))
        await account.submit(cancel(resting["order_id"]))
        await account.submit(place(side="SELL", limit_price="1500.00"))
        assert (refused.http, refused.codes, store.zcard(key)) == (429, ["BROKER_QUOTA_EXCEEDED"], 902)

        store.flushall()

    async def is_taken():
        reply = await account.send(place(quantity=2))
        return reply.http == 201 and reply.body

    decision = await inside.decision((await eventually(is_taken))["decision_id"])
    assert {"seconds": 3600, "used": 4, "limit": 1000} in decision["input"]["broker"]["windows"]


async def until_held_back(account):
    async def is_held_back():
        reply = await account.send(place(quantity=7))
        return reply.http == 503 and reply.body["reasons"][0]["observed"] == "broker"

    await eventually(is_held_back)


@pytest.mark.slow
async def test_a_dead_proxy_holds_back_only_its_own_account(account_at, calls):
    cut_off, neighbour = account_at("upstox"), account_at("upstox")
    await cut_off.submit(place())
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        egress = {"proxy": f"http://127.0.0.1:{unheard.getsockname()[1]}", "reason": "A test."}
        assert (await calls.call("admin", "PUT", f"/v1/clients/{cut_off.id}/egress", egress)).http == 200

        async def is_warned_of():
            await cut_off.send(place(quantity=7))
            return "whose way out is failing" in str(
                (await calls.call(None, "GET", "/readyz")).body["warnings"]
            )

        await eventually(is_warned_of)
        await neighbour.submit(place())


async def test_one_broker_down_denies_new_risk_for_its_own_accounts_only(account_at, calls):
    down, up = account_at("groww"), account_at("kite")
    stuck, _ = await asyncio.gather(down.submit(place()), up.submit(place()))
    await calls.sim("faults", {"broker": "groww", "reads": "html", "next_write": "lost", "count": 1_000})
    for quantity in range(1, 6):
        await down.send(place(quantity=quantity))

    await until_held_back(down)
    await up.submit(place(quantity=7))
    readiness = await calls.call(None, "GET", "/readyz")
    kills = [await as_risk(each, "/v1/kill-switches", scope="client", target=each.id) for each in (down, up)]
    await calls.sim("faults", {"clear": True})

    assert readiness.http == 200
    assert any("accounts at groww" in each for each in readiness.body["warnings"])
    assert [each["cancels"]["can_be_sent"] for each in kills] == [False, True]
    assert stuck["order_id"] in [each["order_id"] for each in kills[0]["cancels"]["cancel_by_hand"]]
