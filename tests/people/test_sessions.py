"""Signing in with a password: sessions, guesses and outages."""

import asyncio

import psutil

from gateway.staff import throttle
from tests.account import eventually
from tests.freezing import frozen
from tests.people.firm import WHY

KILL = {"scope": "algo", "target": "none", **WHY}


async def until_part(firm, part, *, is_ok):
    async def look():
        replies = [
            await firm.call(None, "GET", "/readyz", on=on) for on in (firm.first, firm.second)[: 1 + is_ok]
        ]
        return all((reply.body["parts"][part] == "ok") == is_ok for reply in replies)

    await eventually(look, 60)


async def guesses(firm, name, address, count):
    claim = {"name": name, "password": "a guess", "code": "000000"}
    tries = (firm.call(None, "POST", "/v1/sessions", claim, address=address) for _ in range(count))
    return sorted(reply.http for reply in await asyncio.gather(*tries))


async def test_a_session_works_at_once_on_every_process_and_ends_on_sign_out(firm):
    name = await firm.add("viewer")
    for _ in range(3):
        firm.tokens[name] = (await firm.sign_in(name)).body["token"]
        assert await firm.is_signed_in(name, firm.second)

    assert (await firm.call(name, "DELETE", "/v1/me/session")).http == 200
    await firm.until_signed_out(name)


async def test_a_session_expires(firm):
    name = await firm.add("viewer")
    assert await firm.is_signed_in(name)
    firm.first.sql("UPDATE sessions SET expires_ms = 1 WHERE person = %s", name)

    async def is_out():
        return not await firm.is_signed_in(name)

    await eventually(is_out)


async def test_a_code_works_once_even_on_two_processes_at_once(firm):
    claim = firm.first.claim_of(await firm.add("viewer"))
    tries = (firm.call(None, "POST", "/v1/sessions", claim, on=on) for on in (firm.first, firm.second))

    assert sorted(reply.http for reply in await asyncio.gather(*tries)) == [201, 401]


async def test_every_failure_gets_the_same_answer_and_only_the_journal_has_the_cause(firm):
    name = await firm.add("viewer")
    replies = [await firm.sign_in(name, **wrong) for wrong in ({"password": "guess"}, {"code": "१२३"})]
    claim = firm.first.claim_of(name)
    replies += [
        await firm.call(None, "POST", "/v1/sessions", claim | {"name": each}) for each in ("nobody", "\0")
    ]

    assert all((reply.http, reply.body) == (401, replies[0].body) for reply in replies)
    assert [(await firm.record_of(reply))["data"]["reason"] for reply in replies[:2]] == [
        "wrong password",
        "wrong code",
    ]
    assert [each for each in await firm.records("sign_in%") if each["data"].get("name") == "nobody"] == []


async def test_tries_at_once_cannot_pass_the_limit_whether_or_not_the_name_exists(firm):
    name, address = await firm.add("risk"), firm.new_address()

    for tried in (name, "no-such-name"):
        assert await guesses(firm, tried, address, 8) == [401] * 5 + [429] * 3
    assert (await firm.sign_in(name, address=address)).codes == ["TOO_MANY_TRIES"]
    assert (await firm.sign_in(name)).http == 201
    firm.first.sql("UPDATE sign_in_tries SET until_ms = until_ms - %s", throttle.WINDOW_MS)
    assert (await firm.sign_in(name, address=address)).http == 201
    assert firm.first.sql("SELECT sum(tries) FROM sign_in_tries") == [(0,)]


async def test_strangers_shut_an_account_on_every_process_but_not_at_its_owners_desk(firm):
    name, desk = await firm.add("risk"), firm.new_address()
    device_token = (await firm.sign_in(name, address=desk)).body["device_token"]
    for _ in range(3):
        assert await guesses(firm, name, firm.new_address(), 5) == [401] * 5

    assert (await firm.sign_in(name, on=firm.second)).http == 429
    assert (await firm.sign_in(name, device_token=device_token[:-1])).http == 429
    assert (await firm.sign_in(name, address=desk)).http == 201
    assert (await firm.sign_in(name, device_token=device_token)).http == 201


async def test_one_network_cannot_try_many_names(firm):
    assert await guesses(firm, "name1", "2001:db8::1", 1) == [401]
    counter = throttle.by_address("2001:db8::1").counter
    firm.first.sql(
        "UPDATE sign_in_tries SET tries = %s WHERE counter = %s", throttle.TRIES_BY_ADDRESS - 1, counter
    )

    assert await guesses(firm, "name2", "2001:db8::2", 2) == [401, 429]
    assert await guesses(firm, "name3", "2001:db8:0:1::1", 1) == [401]


async def test_a_forwarded_address_is_believed_only_from_a_named_proxy(firm):
    name = await firm.add("viewer")

    async def recorded(forwarded, on):
        return (await firm.record_of(await firm.sign_in(name, address=forwarded, on=on)))["data"]["origin"][
            "address"
        ]

    assert await recorded("203.0.113.1, 203.0.113.2, 10.9.0.1", firm.first) == "203.0.113.2"
    assert await recorded("203.0.113.1", firm.second) == "127.0.0.1"


async def test_someone_can_sign_in_and_kill_while_the_journal_is_down(firm):
    name = await firm.add("risk")
    with frozen(firm.journal.pid):
        await firm.sign_in(name, password="a failure, for the journal to stumble on")
        await until_part(firm, "journal", is_ok=False)
        reply = await firm.sign_in(name)
        firm.tokens[name] = reply.body["token"]
        assert (await firm.call(name, "POST", "/v1/kill-switches", KILL)).http == 201

    await until_part(firm, "journal", is_ok=True)
    assert (await firm.record_of(reply))["kind"] == "signed_in"


async def test_a_session_still_engages_a_kill_while_postgres_is_down(firm):
    name = await firm.add("risk")
    family = psutil.Process(firm.first.gateway.process.pid).children()
    with frozen(*(each.pid for each in family if each.name() == "postgres")):
        await until_part(firm, "postgres", is_ok=False)
        assert (await firm.call(name, "POST", "/v1/kill-switches", KILL)).http == 201
        assert (await firm.call(name, "GET", "/v1/limits")).http == 503

    await until_part(firm, "postgres", is_ok=True)
    await until_part(firm, "journal", is_ok=True)
