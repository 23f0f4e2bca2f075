"""Unmodified `kiteconnect` programs against one demo, whose clients are at Kite and at Angel One in turn."""

import asyncio
import json
import signal
import socket as sockets
import sys
from datetime import datetime
from functools import partial
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
import redis
from kiteconnect import KiteConnect
from kiteconnect import exceptions as kite
from websockets.exceptions import ConnectionClosed, InvalidStatus

from gateway.keys.checksums import KITE_CHALLENGE
from gateway.services.folder import SOCKETS_RECORD_NAME
from tests.account import eventually
from tests.keys.holder import BACK, Holder, owner_of, post_form, set_ips
from tests.kite.program import RESTING, Program, failure, next_text
from tests.kite.test_receipts import go_deaf, on_linux

SETTINGS = {"demo_clients": 90, "demo_brokers": '["kite","angel"]'}
BOTH = pytest.mark.parametrize("broker", ["kite", "angel"])
# Angel's books are read once a second, which is what takes the time.
BOTH_IN_FULL = pytest.mark.parametrize("broker", ["kite", pytest.param("angel", marks=pytest.mark.slow)])


@pytest.fixture
def broker():
    return "kite"


@pytest.fixture
def program_at(new_account):
    def at(broker):
        accounts = iter(new_account, None)
        return Program(next(each for each in accounts if int(each.id[4:]) % 2 == (broker == "kite")))

    return at


@pytest.fixture
def program(program_at, broker):
    return program_at(broker)


async def decision_in(error, calls):
    decision_id = str(error).rpartition("Decision ")[2].rstrip(".")
    reply = await calls.call("compliance", "GET", f"/v1/decisions/{decision_id}")
    assert reply.http == 200, reply.body
    return reply.body


async def has_been_accepted(account):
    """Whether the journal has the broker's reply to the client's order."""
    call = partial(account.calls.call, "compliance", "GET")
    allows = (await call(f"/v1/decisions?client_id={account.id}&verdict=allow")).body["items"]
    return allows and "accepted" in str((await call(f"/v1/decisions/{allows[0]['decision_id']}")).body)


async def retried(program, **changes):
    """As a program does that tries until it has an ID."""

    async def attempt():
        try:
            return await program.place(**changes)
        except kite.KiteException:
            await asyncio.sleep(0.2)

    return await eventually(attempt, 40)


async def test_the_demos_credentials_work_as_they_are(served):
    client = KiteConnect(**served.facts["kite"], root=served.facts["url"])

    assert (await asyncio.to_thread(client.profile))["user_id"] == "DEMO1"


@BOTH
async def test_a_program_places_modifies_reads_cancels_and_is_denied(program, broker, calls):
    order_id = await program.place(tag="dip & rip", trigger_price=0, disclosed_quantity=0)
    placed = await program.row(order_id)
    await program.modify_order("regular", order_id, quantity=12, price=2991.1000000000004, order_type="LIMIT")
    modified = await program.row(order_id)
    assert await program.cancel_order("regular", order_id) == order_id
    denial = await failure(kite.OrderException, program.place(quantity=200))

    assert 0 < int(order_id) < 2**63
    assert (placed["status"], placed["tradingsymbol"], placed["tag"]) == ("OPEN", "M&M", "dip & rip")
    assert isinstance(placed["order_timestamp"], datetime)
    assert (modified["quantity"], modified["price"], modified["status"]) == (12, 2991.1, "OPEN")
    history = await eventually(lambda: ended_history(program, order_id))
    assert [(row["status"], row["quantity"], row["tag"]) for row in history] == [
        ("PUT ORDER REQ RECEIVED", 10, "dip & rip"),
        ("MODIFIED", 12, "dip & rip"),
        ("CANCELLED", 12, "dip & rip"),
    ]
    ledger = await program.account.ledger()
    assert [(entry["op"], entry["broker"]) for entry in ledger] == [
        (op, broker) for op in ("place", "modify", "cancel")
    ]
    assert "dip" not in json.dumps(ledger)
    assert "ORDER_VALUE" in str(denial)
    assert (await decision_in(denial, calls))["verdict"] == "deny"


async def ended_history(program, order_id):
    history = await program.order_history(order_id)
    return history[-1]["status"] == "CANCELLED" and history


@BOTH_IN_FULL
async def test_a_fill_shows_in_trades_positions_and_funds(program):
    account, infy = program.account, {"exchange": "NSE", "symbol": "INFY"}
    await account.at_broker("holdings", **infy, quantity=25, price="1400.00")
    await account.at_broker("positions", **infy, product="MIS", quantity=-30, price="1510.00")
    before = await program.margins("equity")
    order_id = await program.place(order_type="MARKET", price=0, market_protection=-1, tag="now")
    [trade] = await eventually(lambda: program.order_trades(order_id))
    positions, [holding] = await program.positions(), await program.holdings()

    assert (trade["order_id"], trade["quantity"], trade["average_price"]) == (order_id, 10, 3000)
    assert await program.trades() == [trade]
    assert {row["tradingsymbol"]: row["quantity"] for row in positions["net"]} == {"INFY": -30, "M&M": 10}
    [today] = positions["day"]
    assert (today["day_buy_value"], today["last_price"], today["pnl"]) == (30_000, 3000, 0)
    assert (holding["quantity"], holding["average_price"], holding["pnl"]) == (25, 1400, 2500)
    assert (await program.margins())["equity"]["net"] == before["net"] - 6_000
    assert [row["total"] for row in await program.order_margins([RESTING | {"product": "CNC"}])] == [29_900]
    assert (await program.basket_order_margins([RESTING] * 2))["final"]["total"] == 2 * 5_980


async def test_a_limit_order_changed_to_market_goes_to_the_protected_price(program):
    order_id = await program.place()
    chase = partial(program.modify_order, "regular", order_id, order_type="MARKET")

    assert "`market_protection`" in str(await failure(kite.InputException, chase()))
    await failure(kite.InputException, chase(market_protection=-1, price=3001))
    await chase(market_protection=-1)
    assert [entry["terms"]["price"] for entry in await program.account.ledger()] == ["2990.00", "3030.00"]


@pytest.mark.slow
async def test_a_baskets_final_margin_counts_its_hedge(program):
    call = RESTING | {"exchange": "NFO", "product": "NRML", "quantity": 65}
    sold = call | {"tradingsymbol": "NIFTY27JAN26000CE", "transaction_type": "SELL", "price": 200}
    basket = await program.basket_order_margins(
        [call | {"tradingsymbol": "NIFTY27JAN26500CE", "price": 80}, sold]
    )

    assert 0 < basket["final"]["total"] < basket["initial"]["total"]


async def test_a_program_reads_its_own_writes_at_once_and_polling_costs_the_broker_little(program):
    await program.account.at_broker("faults", pushes=False)
    await program.place(price=3000)
    assert [row["quantity"] for row in (await program.positions())["net"]] == [10]
    before = await program.account.calls.sim(f"reads?client={program.account.id}")
    for _ in range(30):
        for read in (program.orders, program.positions, program.holdings, program.margins, program.trades):
            await read()
    after = await program.account.calls.sim(f"reads?client={program.account.id}")

    assert all(count - before.get(path, 0) < 15 for path, count in after.items()), after


async def test_an_account_that_cannot_be_read_is_an_error_and_never_empty(program):
    await program.account.at_broker("faults", reads="null_data")
    reads = program.orders, program.positions, program.holdings, program.margins, program.trades

    errors = await asyncio.gather(*(failure(kite.NetworkException, read()) for read in reads))
    await program.account.at_broker("faults", reads=None)

    assert {error.code for error in errors} == {503}


async def test_quotes_and_instruments_agree_on_tokens(program):
    tokens = {row["tradingsymbol"]: row["instrument_token"] for row in await program.instruments("NSE")}
    last = await program.ltp("NSE:M&M", "NSE:INDIA VIX", "NSE:NOSUCH", tokens["INFY"])
    quote = (await program.quote("NSE:M&M"))["NSE:M&M"]

    assert last == {
        "NSE:M&M": {"instrument_token": tokens["M&M"], "last_price": 3000},
        "NSE:INDIA VIX": {"instrument_token": tokens["INDIA VIX"], "last_price": 14},
        str(tokens["INFY"]): {"instrument_token": tokens["INFY"], "last_price": 1500},
    }
    assert (tokens["M&M"] & 0xFF, tokens["INDIA VIX"] & 0xFF) == (1, 9)
    assert quote["lower_circuit_limit"] < 3000 < quote["upper_circuit_limit"]
    assert (await program.ohlc(["NSE:M&M"]))["NSE:M&M"]["ohlc"] == quote["ohlc"]


async def test_writes_that_cannot_be_vetted_are_recorded_denials_and_reach_no_broker(program, calls):
    leg = RESTING | {"price": 2900}
    writes = [
        program.place(variety="co"),
        program.place(disclosed_quantity=5),
        program.place_autoslice_order(**RESTING),
        program.convert_position("NSE", "INFY", "BUY", "day", 1, "MIS", "CNC"),
        program.place_gtt("single", "M&M", "NSE", [2900], 3000, [leg]),
        program.place_mf_order("INF174K01LS2", "BUY", amount=5000),
    ]
    errors = [await failure(kite.InputException, write) for write in writes]

    named = (
        "variety",
        "disclosed_quantity",
        "autoslice",
        "/portfolio/positions",
        "product",
        "/mf/orders",
    )
    assert all(f"`{name}`" in str(error) for name, error in zip(named, errors, strict=True))
    assert {(await decision_in(error, calls))["verdict"] for error in errors} == {"deny"}
    assert await program.sent() == []


async def test_a_program_neither_sees_nor_touches_another_clients_order(program, program_at):
    order_id, other = await program.place(), program_at("kite")

    await failure(kite.InputException, other.order_history(order_id))
    assert "ORDER_NOT_FOUND" in str(
        await failure(kite.OrderException, other.cancel_order("regular", order_id))
    )
    await failure(kite.TokenException, Program(other.account, program.kite.api_key).orders())
    owner = owner_of(other.account)
    await failure(
        kite.TokenException,
        Program(other.account, f"demo-{owner}", other.account.calls.facts["tokens"][owner]).orders(),
    )
    assert (await other.orders(), await program.sent()) == ([], ["place"])


async def test_a_held_order_is_pending_under_the_id_and_tag_that_it_keeps(program, calls):
    await program.account.set_limits(approval_value="1000")
    order_id = await program.place(tag="big")
    held = await program.row(order_id)
    withdrawn = await program.cancel_order("regular", await program.place(quantity=11))
    waiting = (await calls.call(owner_of(program.account), "GET", "/v1/approvals?state=waiting")).body[
        "items"
    ]
    await calls.call(owner_of(program.account), "POST", f"/v1/approvals/{waiting[0]['id']}/approve", {})

    async def is_open():
        return (await program.row(order_id))["status"] == "OPEN"

    await eventually(is_open)
    assert (held["status"], held["tag"], (await program.row(order_id))["tag"]) == (
        "VALIDATION PENDING",
        "big",
        "big",
    )
    assert ((await program.row(withdrawn))["status"], await program.sent()) == ("CANCELLED", ["place"])


async def test_identical_orders_that_were_each_answered_all_go_through(program):
    order_ids = {await program.place(tag="slice") for _ in range(3)}

    assert (len(order_ids), await program.sent()) == (3, ["place"] * 3)


async def test_identical_slices_from_several_threads_each_go_through(program):
    await program.orders()
    await program.account.at_broker("faults", next_write="hang", seconds=0.2)
    order_ids = set(await asyncio.gather(*(program.place(tag=tag) for tag in ("a", "a", "b"))))

    assert (len(order_ids), await program.sent()) == (3, ["place"] * 3)


@BOTH_IN_FULL
async def test_a_retry_after_a_lost_reply_gets_the_first_order(program):
    await program.account.at_broker("faults", next_write="drop_reply")
    doubt = await failure(kite.NetworkException, program.place(tag="a"))
    order_id = await retried(program, tag="a")

    assert (doubt.code, f"Order {order_id}" in str(doubt)) == (504, True)
    assert ((await program.row(order_id))["tag"], await program.sent()) == ("a", ["place"])


@pytest.mark.parametrize("tag", [None, pytest.param("another", marks=pytest.mark.slow)])
async def test_a_retry_in_flight_or_after_the_clients_own_time_out_makes_no_second_order(program, tag):
    await program.orders()
    await program.account.at_broker("faults", next_write="hang", seconds=0.8)
    with pytest.raises(OSError, match="timed out"):
        await Program(program.account, timeout=0.2).place()
    await eventually(program.sent)
    early = await asyncio.gather(program.place(tag=tag), return_exceptions=True)

    await eventually(lambda: has_been_accepted(program.account))
    [order] = await program.orders()
    if tag:
        assert order["order_id"] in str(await failure(kite.OrderException, program.place(tag=tag)))
    elif early != [order["order_id"]]:
        assert await program.place() == order["order_id"]
    assert await program.sent() == ["place"]


@on_linux
@pytest.mark.slow
async def test_a_retry_after_a_reply_that_the_network_lost_makes_no_second_order(program):
    await program.orders()
    sdk, form = program.kite, urlencode(RESTING)
    with sockets.create_connection(("127.0.0.1", urlsplit(sdk.root).port)) as line:
        go_deaf(line)
        head = f"Authorization: token {sdk.api_key}:{sdk.access_token}\r\nContent-Length: {len(form)}"
        line.sendall(f"POST /orders/regular HTTP/1.1\r\nHost: here\r\n{head}\r\n\r\n{form}".encode())
        await eventually(lambda: has_been_accepted(program.account))
        await asyncio.sleep(sdk.timeout)
        retry, meant = await program.place(), await program.place()

    assert [row["order_id"] for row in await program.orders()] == [retry, meant]
    assert await program.sent() == ["place"] * 2


async def test_a_login_needs_the_owners_consent_and_the_programs_secret(account, calls, served):
    holder = await Holder.issued(account, redirect_uris=[BACK])
    await holder.as_owner("PATCH", designated=True)
    given = (await holder.call("GET", "/v1/kite-credentials")).body
    program = Program(account, holder.id, holder.secret)
    async with calls.session.get(given["login_url"]) as page:
        assert "authenticator" in await page.text()
        asked = {name: page.url.query[name] for name in ("code_challenge", "redirect_uri")}

    async def request_token():
        consent = await calls.call(owner_of(account), "POST", f"{holder.path}/authorisation", asked)
        return parse_qs(urlsplit(consent.body["redirect_to"]).query)["request_token"][0]

    assert "LOGIN_NEEDED" in str(await failure(kite.TokenException, program.place()))
    await failure(
        kite.TokenException, program.generate_session((await holder.claim())["code"], given["api_secret"])
    )
    claim = await holder.claim(code_challenge=KITE_CHALLENGE) | {"code_verifier": KITE_CHALLENGE}
    assert (await post_form(calls, "/oauth/token", claim))[0] == 400
    code = await request_token()
    await failure(kite.TokenException, program.generate_session(code, "pehra_wrong"))
    session = await program.generate_session(code, given["api_secret"])
    await failure(kite.TokenException, program.generate_session(code, given["api_secret"]))

    holder.token = session["access_token"]
    assert (await holder.call("GET", "/v1/kite-credentials")).http == 409
    assert "ADDRESS_NOT_REGISTERED" in str(await failure(kite.PermissionException, program.place()))
    await set_ips(account, "127.0.0.1")
    await program.place()
    async with program.socket() as socket:
        assert await program.invalidate_access_token() is True
        assert (await next_text(socket))["type"] == "error"
        with pytest.raises(ConnectionClosed):
            await next_text(socket)
    assert (await failure(kite.TokenException, program.orders())).code == 403
    await holder.as_owner("DELETE")
    await failure(kite.PermissionException, program.orders())
    assert await program.sent() == ["place"]
    assert session["access_token"] not in served.log_file.read_text()


async def test_the_ticker_hears_ticks_in_each_mode_and_each_order_change_once(program_at):
    await asyncio.gather(*(hears_ticks_and_orders(program_at(broker)) for broker in ("kite", "angel")))


async def hears_ticks_and_orders(program):
    tokens = {row["tradingsymbol"]: row["instrument_token"] for row in await program.instruments()}
    modes = {"full": tokens["M&M"], "quote": tokens["INDIA VIX"], "ltp": tokens["INFY"]}
    asked = {"api_key": program.kite.api_key, "access_token": program.kite.access_token, "modes": modes}
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "tests.kite.listener", stdin=-1, stdout=-1
    )
    heard = []

    async def hear(**wanted):
        async with asyncio.timeout(30):
            while not any(wanted.items() <= each.items() for each in heard):
                heard.append(json.loads(await child.stdout.readline()))

    try:
        child.stdin.write(
            json.dumps(asked | {"root": program.kite.root.replace("http", "ws")}).encode() + b"\n"
        )
        await hear(mode="full", instrument_token=tokens["M&M"], last_price=3000)
        await hear(mode="quote", tradable=False, last_price=14)
        await hear(mode="ltp", last_price=1500)
        order_id = await program.place(price=3000, tag="heard")
        await hear(kind="order", order_id=order_id, status="COMPLETE", tag="heard", filled_quantity=10)
        await hear(kind="order", order_id=await program.place(quantity=1), status="OPEN")
    finally:
        child.kill()
        await child.wait()
    assert sum(each.get("status") == "COMPLETE" for each in heard) == 1


async def test_a_socket_follows_a_moving_price_and_keeps_within_kites_limits(program, calls):
    token = (await program.ltp("NSE:SAIL"))["NSE:SAIL"]["instrument_token"]
    async with program.socket() as socket, program.socket(), program.socket("/ws"):
        with pytest.raises(InvalidStatus, match="429"):
            await program.socket()
        for nonsense in (
            "[",
            '{"a":"mode","v":[1]}',
            '{"a":"subscribe","v":[5]}',
            '{"a":"mode","v":[[],[]]}',
        ):
            await socket.send(nonsense)
            assert (await next_text(socket))["type"] == "error"
        await socket.send(json.dumps({"a": "subscribe", "v": [token]}))
        for price in (101, 100):
            await calls.sim("quotes", {"exchange": "NSE", "symbol": "SAIL", "last_price": str(price)})
            async with asyncio.timeout(20):
                while (await socket.recv())[8:12] != (price * 100).to_bytes(4):
                    pass
    for path, status in (("/v1/orders", "401"), ("/orders", "403")):
        with pytest.raises(InvalidStatus, match=status):
            await program.socket(path)
    with pytest.raises(InvalidStatus, match="403"):
        await Program(program.account, access_token="wrong").socket()


async def lose_redis(served):
    socket = f"{(served.data_dir / SOCKETS_RECORD_NAME).read_text()}/redis.sock"
    with redis.Redis(unix_socket_path=socket) as store:
        store.flushall()


async def crash(served):
    await served.stop(signal.SIGKILL)
    await served.start()


@pytest.mark.parametrize("upset", [lose_redis, pytest.param(crash, marks=pytest.mark.slow)])
async def test_tags_and_unanswered_orders_are_remembered_through_an_upset(served, calls, program_at, upset):
    answered, unanswered = program_at("kite"), program_at("kite")
    first = await retried(answered, tag="kept")
    await unanswered.orders()
    await unanswered.account.at_broker("faults", next_write="hang", seconds=0.4)
    with pytest.raises(OSError, match="timed out"):
        await Program(unanswered.account, timeout=0.2).place()

    await eventually(lambda: has_been_accepted(unanswered.account))
    await upset(served)
    calls.facts.update(served.facts)

    order_id = await retried(unanswered)
    assert await retried(answered, tag="kept") != first
    assert (await answered.row(first))["tag"] == "kept"
    assert [row["order_id"] for row in await unanswered.orders()] == [order_id]
    assert (await answered.sent(), await unanswered.sent()) == (["place"] * 2, ["place"])
