"""The algo registry, as orders meet it."""

import asyncio

from gateway.drill.calls import cancel, modify, place
from tests.rules.desk import denials, nifty_call, settled

SETTINGS = {"demo_clients": 12}
NOT_PERMITTED = ["ALGO_ID_NOT_PERMITTED"]


def entry(algo_id, client_id, *more, exchange="NSE", since="2027-01-01"):
    about = "--owner", "Acme", "--box", "black", "--valid-from", since
    return "algos", "set", exchange, algo_id, "--client", client_id, *about, *more


def under(algo_id, sir):
    return sir | {"algo_id": algo_id}


async def test_only_a_permitted_client_may_use_an_id_and_the_broker_sees_it(desk):
    one, two, stranger = desk.new_account(), desk.new_account(), desk.new_account()
    desk.change(*entry("A1", f"{one.id},{two.id}"))
    assert f"{one.id}, {two.id}" in desk.pehra("algos", "list")
    assert await denials(stranger, under("A1", place())) == NOT_PERMITTED
    for sir in (under("A1", place()), under("A1", nifty_call()), place()):
        assert await denials(one, sir) == []
    assert [each["fields"]["algo_id"] for each in await one.ledger() if each["op"] == "place"] == [
        "A1",
        "A1",
        "99999",
    ]


async def test_an_id_holds_from_its_first_date_to_its_last_and_on_its_own_exchange(desk):
    account, order = desk.new_account(), under("A2", place())
    desk.change(*entry("A2", account.id, exchange="bse"))
    assert await denials(account, order) == NOT_PERMITTED
    for first, last, codes in (("05", "06", NOT_PERMITTED), ("04", "04", []), ("01", "03", NOT_PERMITTED)):
        desk.change(*entry("A2", account.id, "--valid-to", f"2027-01-{last}", since=f"2027-01-{first}"))
        assert await denials(account, order) == codes


async def test_a_registered_algo_has_its_own_rate_beside_the_generic_ten(desk):
    account = desk.new_account()
    desk.change(*entry("A3", account.id, "--orders-per-second", "3"))
    desk.change("limits", "set", "--client", account.id, "broker_orders_per_second=50")
    assert await denials(account, place(quantity=10**6)) != []
    # An unanswered request keeps its slot, so the count does not depend on how fast this machine is.
    await account.at_broker("faults", next_write="hang", count=13, seconds=2)
    orders = [under(name, place(quantity=size)) for size in range(1, 13) for name in ("A3", "99999")]
    orders = [each | {"intended_duplicate": True} for each in orders]
    replies = await asyncio.gather(*map(account.send, orders))
    assert {code for reply in replies for code in reply.codes} == {"RATE_EXCEEDED"}
    sent = [each["fields"]["algo_id"] for each in await account.ledger()]
    assert (sent.count("A3"), sent.count("99999")) == (3, 10)


async def test_a_withdrawn_id_places_and_modifies_nothing_but_still_cancels(desk):
    account = desk.new_account()
    desk.change(*entry("A4", account.id))
    resting = (await settled(account, under("A4", place()))).body["order_id"]
    desk.change("algos", "withdraw", "nse", "A4")
    assert await denials(account, under("A4", place())) == NOT_PERMITTED
    assert await denials(account, modify(resting, quantity=20)) == NOT_PERMITTED
    assert await denials(account, cancel(resting)) == []
    await account.reaches(resting, state="cancelled")


async def test_a_bad_entry_is_refused_with_its_cause(desk):
    before = await desk.get("/v1/algos")
    assert "generic ID" in desk.refusal(*entry("99999", "DEMO1"))
    assert "NOBODY" in desk.refusal(*entry("A5", "NOBODY"))
    assert "NSE" in desk.refusal(*entry("A5", "DEMO1", exchange="NFO"))
    assert "valid_from" in desk.refusal(*entry("A5", "DEMO1", since="01/02/2027"))
    assert "valid_from" in desk.refusal(*entry("A5", "DEMO1", "--valid-to", "2026-12-31"))
    assert "role risk" in desk.refusal(*entry("A5", "DEMO1"), who="agent")
    assert "No algo" in desk.refusal("algos", "withdraw", "NSE", "A5")
    assert await desk.get("/v1/algos") == before
