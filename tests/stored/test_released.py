"""Journal format 1 and database revision 1, opened by today's gateway."""

from gateway.drill.calls import Calls, place
from tests.account import Account
from tests.rules.desk import denials
from tests.stored import released_data
from tests.stored.story import assert_same_answers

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
