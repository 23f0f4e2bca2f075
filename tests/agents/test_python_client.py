"""The Python client: its retries and its errors."""

import asyncio
import subprocess
import sys
from decimal import Decimal

import pytest

from gateway.client import OutcomeUnknown, Pehra, Refused, Unreachable
from gateway.services.supervisor import free_port
from tests.agents.ways import BUY, spoiling, token_of


async def test_the_clients_retries_keep_their_key(account, calls):
    async with spoiling(calls, "lose", {"error": "bad gateway"}, "lose") as url:
        answer = await asyncio.to_thread(Pehra(url, token_of(account), pause_seconds=0).place, **BUY)

    assert (answer.status, len(await account.ledger())) == ("submitted", 1)


@pytest.mark.parametrize("code", ["DEPENDENCY_UNAVAILABLE", "UNAUTHENTICATED"])
async def test_a_denial_after_a_lost_reply_is_not_taken_for_nothing_sent(account, calls, code):
    denial = {"status": "denied", "reasons": [{"code": code}]}
    async with spoiling(calls, "lose", denial) as url:
        pehra = Pehra(url, token_of(account), attempts=2, pause_seconds=0)
        with pytest.raises(OutcomeUnknown) as doubt:
            await asyncio.to_thread(pehra.place, **BUY)
        answer = await asyncio.to_thread(pehra.place, key=doubt.value.key, **BUY)

    assert (answer.status, len(await account.ledger())) == ("submitted", 1)


def test_the_client_tells_a_denial_from_a_refusal_and_from_no_gateway(account, calls):
    with Pehra(calls.facts["url"], token_of(account)) as pehra:
        denied = pehra.place(**BUY | {"limit_price": Decimal("1495.03")})
        placed = pehra.place(**BUY)
        assert pehra.modify(placed.order_id, quantity=5).status == "submitted"
        assert [order["order_id"] for order in pehra.orders(symbol="INFY")] == [placed.order_id]
        with pytest.raises(Refused, match="No order"):
            pehra.order("none")

    assert (denied.status, denied.reasons[0].code) == ("denied", "PRICE_OFF_TICK")
    with pytest.raises(Unreachable, match="Cannot connect"):
        Pehra(f"http://127.0.0.1:{free_port()}", "token", pause_seconds=0).place(**BUY)


def test_the_client_imports_only_the_standard_library():
    script = (
        "import sys; before = set(sys.modules); import gateway.client;"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-P", "-c", script], text=True).split() == ["gateway"]
