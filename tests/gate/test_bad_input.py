import json

import pytest

from gateway.drill.calls import cancel, modify, place
from tests.account import eventually
from tests.gate import raw
from tests.gate.inside import log_lines

ORDER = json.dumps(place())


def respelt(old, new):
    assert old in ORDER
    return ORDER.replace(old, new).encode(errors="surrogateescape")


FACTS = ("client_id", "last_price", "exit", "square_off", "limits", "tag", "now")
# Each body, and what its refusal has to name.
BODIES = {
    "unknown op": (place() | {"op": "DROP_TABLE"}, "`op`"),
    "op as a list": (place() | {"op": ["PLACE_ORDER"]}, "`op`"),
    "no args": ({"op": "PLACE_ORDER"}, "`args`"),
    **{f"fact {name}": (place() | {name: 1}, f"`{name}`") for name in FACTS},
    **{f"fact args.{name}": (place(**{name: 1}), f"`args.{name}`") for name in FACTS},
    "fact in provenance": (place() | {"provenance": {"exit": True}}, "`provenance.exit`"),
    "side on a modify": (modify("x", quantity=1, side="SELL"), "`args.side`"),
    "modify of nothing": (modify("x"), "at least one"),
    "path as an order ID": (cancel("../x"), "`args.order_id`"),
    "unknown order type": (place(order_type="ICEBERG"), "`args.order_type`"),
    "market order with a price": (place(order_type="MARKET"), "limit_price"),
    "limit order with no price": (place(limit_price=None), "limit_price"),
    "limit order with protection": (place(market_protection=1), "market_protection"),
    "lower-case side": (place(side="buy"), "`args.side`"),
    "stop with no trigger": (place(order_type="SL"), "trigger_price"),
    "line break after a symbol": (place(symbol="INFY\n"), "`args.symbol`"),
    "empty algo ID": (place() | {"algo_id": ""}, "`algo_id`"),
    **{
        f"quantity {text}": (respelt(": 10,", f": {text},"), "`args.quantity`")
        for text in ("true", "0", "-1", "1.5", "1e1", '"10"', "null", "NaN", "10000001", "9" * 30)
    },
    **{
        f"price {text}": (respelt('"1495.00"', text), "`args.limit_price`")
        for text in (
            *("true", "NaN", "Infinity", "-Infinity", '"NaN"', "0", "-1495", "1e400", "1e-400"),
            *('"1e3"', '"1,495"', '" 1495"', '"1495\\n"', '"१४९५"', "1495.00001", "1495." + "0" * 40 + "1"),
        )
    },
    "endless integer": (respelt(": 10,", f": {'9' * 5_000},"), "digits"),
    "endless exponent": (respelt('"1495.00"', "1e" + "9" * 30), "digits"),
    "repeated key": (respelt('"quantity"', '"quantity": 1, "quantity"'), "`quantity`"),
    "repeated key in escapes": (respelt('"quantity"', '"\\u0071uantity": 1, "quantity"'), "`quantity`"),
    "nesting": (respelt('"INFY"', "[" * 9 + "]" * 9), "8 levels"),
    "endless nesting": (b"[" * 60_000, "8 levels"),
    "one byte too many": (ORDER.encode().ljust(65_537), "65536"),
    "far too large": (ORDER.encode().ljust(900_000), "65536"),
    "empty": (b"", "not JSON"),
    "two orders": (ORDER.encode() * 2, "not JSON"),
    "a list": ([place()], "object"),
    "not UTF-8": (respelt("INFY", "\udcff"), "UTF-8"),
    "half a surrogate": (respelt('"op"', '"provenance": {"user_message": "\\ud800"}, "op"'), "surrogate"),
}


@pytest.mark.parametrize("case", BODIES)
async def test_a_bad_body_is_refused_by_name_and_journalled(calls, inside, case):
    body, named = BODIES[case]
    reply = await calls.order(body)

    assert (reply.http, reply.body["status"], reply.codes[0]) == (422, "denied", "MALFORMED_REQUEST")
    assert named in reply.body["reasons"][0]["message"]
    assert (await inside.decision(reply.body["decision_id"]))["verdict"] == "deny"
    assert await calls.sim("ledger?client=DEMO1") == []


async def test_a_body_of_exactly_the_limit_is_taken(account):
    assert (await account.send(ORDER.encode().ljust(65_536))).http == 201


@pytest.mark.parametrize("keys", [[], [b""], [b"k" * 256], [b"\xe9"], [b"one", b"two"]])
async def test_an_order_needs_exactly_one_plain_key(account, calls, keys):
    headers = [raw.bearer(calls.facts, account.agent), *((b"Idempotency-Key", key) for key in keys)]
    status, body = await raw.send(calls.facts, b"POST", b"/v1/orders", headers, ORDER.encode())

    assert (status, b"`Idempotency-Key`" in body, await account.ledger()) == (422, True, [])


async def test_an_order_with_a_query_string_is_not_sent(account, calls):
    reply = await calls.call(account.agent, "POST", "/v1/orders?dry_run=1", place(), {"Idempotency-Key": "k"})

    assert (reply.http, reply.body["reasons"][0]["observed"], await account.ledger()) == (422, "query", [])


async def test_a_request_to_change_protocol_is_refused_by_name(account, calls):
    upgrade = [(b"Connection", b"Upgrade"), (b"Upgrade", b"h2c"), (b"Idempotency-Key", b"k")]
    headers = [raw.bearer(calls.facts, account.agent), *upgrade]
    status, body = await raw.send(calls.facts, b"POST", b"/v1/orders", headers, ORDER.encode())

    assert (status, b"`Upgrade`" in body) == (422, True)


async def test_a_body_that_is_cut_short_is_not_sent(account, calls):
    headers = [
        raw.bearer(calls.facts, account.agent),
        (b"Idempotency-Key", b"k"),
        (b"Content-Length", b"999"),
    ]
    async with raw.connection(calls.facts) as (_, writer):
        writer.write(raw.head(b"POST", b"/v1/orders", headers) + ORDER.encode())

    assert (await account.send(place(quantity=1), "k")).http == 201
    assert len(await account.ledger()) == 1


async def test_an_endless_body_is_refused_before_its_end(account, calls):
    headers = [raw.bearer(calls.facts, account.agent), (b"Transfer-Encoding", b"chunked")]
    async with raw.connection(calls.facts) as (reader, writer):
        writer.write(raw.head(b"POST", b"/v1/orders", [*headers, (b"Idempotency-Key", b"k")]))
        writer.write(b"400\r\n%s\r\n" % (b" " * 0x400) * 65)
        status, body = await raw.read_reply(reader)

    assert (status, b"65536" in body) == (422, True)


async def test_an_endless_header_is_refused_before_its_end(calls):
    async with raw.connection(calls.facts) as (reader, writer):
        writer.write(b"GET /healthz HTTP/1.1\r\nX-Padding: ".ljust(65_537, b"x"))
        status, body = await raw.read_reply(reader)

    assert (status, b"65536" in body) == (400, True)


async def test_strangers_are_counted_and_leave_no_record_or_line_each(served, calls, inside):
    newest, lines_before = await inside.search("limit=1"), len(log_lines(served))
    strangers = [[], [(b"Authorization", b"Bearer wrong")], [raw.bearer(calls.facts, "agent")] * 2]
    for headers in strangers * 10:
        assert (await raw.send(calls.facts, b"POST", b"/v1/orders", headers, ORDER.encode()))[0] == 401
        assert (await raw.send(calls.facts, b"\x01", b"not HTTP", []))[0] == 400

    assert await inside.search("limit=1") == newest
    await eventually(lambda: sum(line.get("count", 0) for line in log_lines(served)) == 30)
    assert len([line for line in log_lines(served)[lines_before:] if "trace_id" not in line]) < 10


async def test_a_modify_of_no_known_order_is_403_so_that_it_is_not_retried(account):
    assert (await account.send(modify("none", quantity=1))).http == 403


@pytest.mark.parametrize("field", ["access_token", "api_key"])
async def test_a_broker_login_that_no_header_could_carry_is_refused_by_name(calls, field):
    login = {"access_token": "plain-text", field: "line\nbreak"}
    reply = await calls.call("risk", "PUT", "/v1/clients/DEMO2/broker-session", login)

    assert (reply.http, reply.body["reasons"][0]["observed"]) == (422, field)
