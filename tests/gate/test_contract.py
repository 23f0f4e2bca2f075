import asyncio
import json

import pytest

from gateway.demo.sample import REGISTERED_ALGO
from gateway.drill.calls import cancel, modify, place
from tests.account import Account, eventually
from tests.gate import raw


async def test_an_order_is_placed_modified_and_cancelled(account):
    placed = await account.submit(place())
    order_id, broker_id = placed["order_id"], placed["broker_order_id"]
    await account.reaches(order_id, state="working", filled_quantity=0, broker_order_id=broker_id)
    modified = await account.submit(modify(order_id, quantity=5, limit_price="1496.00"))
    await account.reaches(order_id, quantity=5, limit_price="1496.00")
    cancelled = await account.submit(cancel(order_id))
    await account.reaches(order_id, state="cancelled")

    assert all(placed[name] for name in ("decision_id", "tag", "policy_revision"))
    for answer in (placed, modified, cancelled):
        wanted = {
            "status": "submitted",
            "order_id": order_id,
            "algo_id": "99999",
            "reasons": [],
            "warnings": [],
        }
        assert wanted.items() <= answer.items()
    sent = [
        (each["op"], each["order_id"], each["fields"].get("quantity"), each["fields"].get("price"))
        for each in await account.ledger()
    ]
    assert sent == [
        ("place", broker_id, "10", "1495.00"),
        ("modify", broker_id, "5", "1496.00"),
        ("cancel", broker_id, None, None),
    ]


async def test_a_symbol_with_an_ampersand_arrives_whole_and_fills(account):
    answer = await account.submit(place(symbol="M&M", limit_price="3000.00"))

    await account.reaches(answer["order_id"], state="filled", filled_quantity=10)
    [entry] = await account.ledger()
    assert (entry["fields"]["tradingsymbol"], entry["fields"]["tag"]) == ("M&M", answer["tag"])


@pytest.mark.parametrize(
    ("number", "sent"), [("1495.1", "1495.10"), ("1495", "1495.00"), ("1.4953e3", "1495.30")]
)
async def test_a_price_given_as_a_number_is_read_from_its_digits(account, number, sent):
    await account.submit(json.dumps(place()).replace('"1495.00"', number).encode())

    assert [entry["fields"]["price"] for entry in await account.ledger()] == [sent]


async def test_a_brokers_refusal_is_424_with_a_normalised_error(account):
    await account.at_broker("faults", next_write="reject")
    reply, repeat = [await account.send(place(), "key") for _ in range(2)]

    assert (reply.http, reply.body["status"], reply.codes) == (424, "rejected", ["INSUFFICIENT_FUNDS"])
    assert (repeat.http, repeat.body, len(await account.ledger())) == (424, reply.body, 1)


async def test_the_first_status_that_applies_is_given(account, calls, inside):
    await account.set_limits(orders_per_second=1)
    await account.at_broker("faults", next_write="hang", seconds=3)
    holding_the_slot = asyncio.create_task(account.send(place(), "used"))
    await eventually(account.ledger)
    too_large = place(quantity=400)

    assert (await calls.order(place(quantity=-1), "used", None)).http == 401
    assert (await account.send(place(quantity=-1), "used")).http == 422
    assert (await account.send(too_large, "used")).http == 409
    both = await account.send(too_large)
    assert (both.http, both.codes) == (403, ["ORDER_VALUE_EXCEEDED", "RATE_EXCEEDED"])
    only_rate = await account.send(place())
    assert (only_rate.http, only_rate.headers["Retry-After"]) == (429, "1")
    assert (await account.send(place(), "used")).body["status"] in ("in_progress", "submitted")
    assert ((await holding_the_slot).http, len(await account.ledger())) == (201, 1)


@pytest.mark.parametrize(("number", "given"), [(2, None), (1, REGISTERED_ALGO)])
async def test_the_algo_id_is_in_every_record_and_on_a_places_wire(calls, inside, number, given):
    account, stamped = Account(calls, number), given or "99999"
    placed = await account.submit(place() | {"algo_id": given})
    changes = modify(placed["order_id"], quantity=5), cancel(placed["order_id"])
    answers = [placed, *[await account.submit(change) for change in changes]]

    recorded = [(await inside.decision(answer["decision_id"]))["algo_id"] for answer in answers]
    assert recorded == [answer["algo_id"] for answer in answers] == [stamped] * 3
    assert (await account.ledger())[0]["fields"]["algo_id"] == stamped


async def test_another_clients_algo_id_is_denied_on_every_op(account):
    order_id = (await account.submit(place()))["order_id"]

    for sir in (place(), modify(order_id, quantity=5), cancel(order_id)):
        reply = await account.send(sir | {"algo_id": REGISTERED_ALGO})
        assert (reply.http, reply.codes) == (403, ["ALGO_ID_NOT_PERMITTED"])
    assert len(await account.ledger()) == 1


async def test_a_repeat_in_any_spelling_gets_the_first_answer(account):
    first = await account.send(place(), "key")
    respelt = place(limit_price=1495, validity="DAY") | {"algo_id": None, "provenance": {"strategy_id": "x"}}

    for sir in (place(), json.dumps(respelt, sort_keys=True, indent=1).encode()):
        repeat = await account.send(sir, "key")
        assert (repeat.http, repeat.body) == (201, first.body)
    assert len(await account.ledger()) == 1


async def test_a_key_cannot_be_used_for_anything_else(account):
    order_id = (await account.send(place(), "key")).body["order_id"]
    others = (place(quantity=11), place(validity="IOC"), place() | {"algo_id": "other"}, cancel(order_id))

    for sir in others:
        reply = await account.send(sir, "key")
        assert (reply.http, reply.body["status"], reply.codes) == (409, "denied", ["IDEMPOTENCY_KEY_REUSED"])
    assert len(await account.ledger()) == 1


async def test_racing_uses_of_one_key_make_one_order(account):
    replies = await asyncio.gather(*(account.send(place(), "key") for _ in range(30)))

    assert {reply.http for reply in replies} <= {201, 202}
    assert len({reply.body["order_id"] for reply in replies}) == len(await account.ledger()) == 1


async def test_a_denial_leaves_the_key_free(account):
    attempts = (place(quantity=0), place(quantity=1_000), place())

    assert [(await account.send(sir, "key")).http for sir in attempts] == [422, 403, 201]


async def test_a_key_belongs_to_one_client(new_account):
    for account in (new_account(), new_account()):
        assert (await account.send(place(), "shared")).http == 201
        assert len(await account.ledger()) == 1


async def test_a_client_can_neither_see_nor_touch_anothers_order(account, new_account, calls):
    order_id, stranger = (await account.submit(place()))["order_id"], new_account()
    mine = f"?client_id={account.id}"

    for path in (f"/v1/orders/{order_id}", f"/v1/orders{mine}", f"/v1/positions{mine}", f"/v1/events{mine}"):
        assert (await calls.call(stranger.agent, "GET", path)).http == 404
    for sir in (modify(order_id, quantity=1), cancel(order_id)):
        reply = await stranger.send(sir)
        assert (reply.body["status"], reply.codes[0]) == ("denied", "ORDER_NOT_FOUND")
    for staff in ("risk", "compliance"):
        assert (await calls.call(staff, "GET", f"/v1/orders/{order_id}")).body["state"] == "working"
    assert (len(await account.ledger()), await stranger.ledger()) == (1, [])


@pytest.mark.parametrize(
    ("route", "shut_out"),
    [
        ("POST /v1/orders", ["risk", "compliance"]),
        ("GET /v1/decisions", ["agent"]),
        ("GET /v1/decisions/x", ["agent"]),
        ("GET /v1/attention", ["agent"]),
        ("GET /v1/kill-switches", ["agent"]),
        ("GET /v1/kill-switches/x", ["agent"]),
        ("POST /v1/kill-switches", ["agent", "compliance"]),
        ("DELETE /v1/kill-switches/x?reason=x", ["agent", "compliance"]),
        ("POST /v1/square-offs", ["agent", "compliance"]),
        *(
            (f"GET /v1/{path}", ["agent"])
            for path in ("limits", "algos", "policy", "reference", "calendar/overrides")
        ),
        ("PATCH /v1/limits/firm", ["agent", "compliance"]),
        ("PATCH /v1/limits/client/DEMO1", ["agent", "compliance"]),
        ("PATCH /v1/clients/DEMO1", ["agent", "compliance"]),
        ("PUT /v1/algos/NSE/x", ["agent", "compliance"]),
        ("DELETE /v1/algos/NSE/x?reason=x", ["agent", "compliance"]),
        ("PUT /v1/calendar/overrides/2027-01-04/equity", ["agent", "compliance"]),
        ("DELETE /v1/calendar/overrides/2027-01-04/equity?reason=x", ["agent", "compliance"]),
        ("PUT /v1/demo/clock", ["agent", "compliance"]),
        ("POST /v1/policy", ["agent", "compliance"]),
        ("POST /v1/reference", ["agent", "compliance"]),
        ("POST /v1/orders/x/resolution", ["agent", "compliance"]),
        ("POST /v1/clients/DEMO1/mismatch-resolution", ["agent", "compliance"]),
        ("PUT /v1/clients/DEMO1/broker-session", ["agent", "compliance"]),
        ("POST /v1/journal/accepted-loss", ["agent", "compliance"]),
    ],
)
async def test_a_route_is_shut_to_strangers_and_to_other_roles(calls, route, shut_out):
    anonymous = await calls.call(None, *route.split())
    assert (anonymous.http, anonymous.headers["WWW-Authenticate"]) == (401, "Bearer")

    for who in shut_out:
        reply = await calls.call(who, *route.split())
        assert (reply.http, reply.codes) == (403, ["ROLE_NOT_PERMITTED"])


async def test_a_revoked_key_sends_nothing_even_if_its_request_had_begun(account, calls, inside):
    body = json.dumps(place()).encode()
    headers = [raw.bearer(calls.facts, account.agent), (b"Idempotency-Key", b"key")]
    async with raw.connection(calls.facts) as (reader, writer):
        writer.write(raw.head(b"POST", b"/v1/orders", [*headers, (b"Content-Length", b"%d" % len(body))]))
        await account.get("/v1/orders")
        await inside.change("UPDATE api_keys SET revoked = true WHERE client_id = %s", account.id)
        writer.write(body)
        status, _ = await raw.read_reply(reader)

    assert (status, (await account.send(place())).http, await account.ledger()) == (401, 401, [])


async def test_an_empty_filter_is_no_filter(account):
    order = await account.submit(place())

    page = await account.get("/v1/orders?state=&symbol=&limit=&cursor=")

    assert [each["order_id"] for each in page["items"]] == [order["order_id"]]
