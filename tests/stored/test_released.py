"""Journal format 1 and database revision 1, opened by today's gateway."""

from gateway.drill.calls import Calls, place
from tests.account import Account, eventually
from tests.gate.inside import Inside
from tests.rules.desk import denials
from tests.stored import released_data
from tests.stored.story import assert_is_evidence, assert_same_answers

SAID = released_data.said()


async def test_the_releases_tokens_get_the_same_decisions_orders_limits_and_kills(served, http):
    assert len(SAID["answers"]) > 20
    await assert_same_answers(Calls(http, served.facts | {"tokens": SAID["tokens"]}), SAID["answers"])


async def test_the_releases_limit_firm_control_and_kill_still_bind(served, http):
    calls = Calls(http, served.facts | {"tokens": SAID["tokens"]})
    first, second = Account(calls, 1), Account(calls, 2)

    assert await denials(first, place(quantity=20)) == ["ORDER_VALUE_EXCEEDED"]
    assert await denials(first, place(symbol="SAIL", limit_price="99.00")) == ["RESTRICTED_SECURITY"]
    assert await denials(second, place()) == ["KILL_SWITCH"]
    assert await denials(first, place(quantity=1)) == []


async def test_the_releases_records_explain_verify_and_replay(calls):
    await assert_is_evidence(calls, SAID["answers"])


async def test_the_releases_chains_are_closed_so_that_no_forged_end_is_adopted(served, calls):
    def only_the_new_one_is_open():
        with Inside(served, calls).connect() as database:
            rows = database.execute("SELECT ends >= seq FROM checkpoint_writers ORDER BY at_us").fetchall()
        return rows == [(True,), (True,), (None,)]

    assert await eventually(only_the_new_one_is_open)


async def test_a_kill_that_the_release_lifted_raises_no_alert(calls):
    async def engaged():
        return (await calls.call("risk", "GET", "/v1/alerts?topic=kill_engaged")).body["items"]

    (alert,) = await eventually(engaged)

    assert (alert["count"], "DEMO2" in alert["items"][0]) == (1, True)
