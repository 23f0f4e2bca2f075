"""Accounts that have made no call today."""

from gateway.drill.calls import place
from tests.account import eventually
from tests.rules.desk import denials

SETTINGS = {"demo_clients": 4, "roll_call": True, "idle_seconds": 1, "reconcile_seconds": 1}


async def test_an_idle_clients_overnight_position_counts_towards_the_firms_cap(desk):
    idle, active = desk.new_account(), desk.new_account()
    desk.change("limits", "set", "--firm", "firm_exposure=5lakh")
    await desk.move_to("2027-01-05T07:00")
    await idle.at_broker("positions", exchange="NSE", symbol="INFY", product="CNC", quantity=300)

    await desk.move_to("2027-01-05T10:00")

    async def is_denied():
        return await denials(active, place(quantity=100)) == ["FIRM_EXPOSURE_EXCEEDED"]

    await eventually(is_denied)
    assert await denials(active, place(quantity=10)) == []


async def test_the_shell_lists_what_is_loaded(desk):
    assert "freeze_limits" in desk.pehra("loaded")
