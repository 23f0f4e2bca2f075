"""VaR, shortfall, sector and VIX, and the discipline rules."""

from datetime import date, timedelta

import pytest

from tests.account import eventually
from tests.trading.desk import INFY, M_AND_M, arrange, buy, denial, held, sell

SAIL = held("NSE", "SAIL", "MIS")


def warned(answer):
    return [warning["code"] for warning in answer["warnings"]]


def history(closes):
    """One close for each weekday up to the demo's last."""
    days = (date(2027, 1, 1) - timedelta(back) for back in range(2 * len(closes)))
    rows = zip((day for day in days if day.weekday() < 5), reversed(closes), strict=False)
    return ["Date,Close", *reversed([f"{day},{close}" for day, close in rows])]


@pytest.fixture(scope="module", autouse=True)
def _histories(served):
    async def steps(desk):
        await desk.load(*history([100, 101] * 30), symbol="SAIL")
        await desk.load(*history([6000, 6010] * 200 + [3000, 3005] * 55), symbol="M%26M")

    arrange(served, steps)


async def test_an_ordinary_order_draws_no_warning(account):
    assert warned(await account.submit(buy(INFY, 10, 1490))) == []


@pytest.mark.parametrize(
    ("limits", "action", "code"),
    [
        ({"var_bps": 10}, "var_action", "VAR_EXCEEDED"),
        ({"shortfall_bps": 10}, "shortfall_action", "SHORTFALL_EXCEEDED"),
        ({"sector_bps": 1_000}, "sector_action", "SECTOR_CONCENTRATION"),
        ({"vix": 1_399}, "vix_action", "VIX_HIGH"),
    ],
)
async def test_a_measure_warns_until_it_is_made_a_limit(desk, account, limits, action, code):
    await account.at_broker("positions", **INFY, quantity=100)
    await desk.limit(account, **limits)

    first, repeat = [(await account.send(buy(INFY, 1, 1490), "key")).body for _ in range(2)]
    assert (first["status"], warned(first)) == ("submitted", [code])
    assert repeat["warnings"] == first["warnings"] == (await desk.decision(first))["warnings"]

    await desk.limit(account, **{action: "deny"})
    assert await denial(account, buy(INFY, 2, 1490)) == [code]
    assert warned(await account.submit(sell(INFY, 100, 1500))) == []


async def test_a_sector_limit_counts_positions_and_working_orders(desk, account):
    await account.at_broker("positions", **INFY, quantity=10)
    await account.submit(buy(M_AND_M, 10, 2990))
    await desk.limit(account, sector_bps=299, sector_action="deny")

    assert await denial(account, buy(INFY, 10, "1490.10")) == ["SECTOR_CONCENTRATION"]
    await account.submit(buy(INFY, 10, 1490))


async def test_the_vix_is_followed_as_it_moves(calls, account):
    async def vix_at(level):
        await calls.sim("quotes", {"exchange": "NSE", "symbol": "INDIA VIX", "last_price": level})

    async def warns():
        return warned((await account.send(buy(INFY, 1, "1490.01"))).body) == ["VIX_HIGH"]

    await vix_at("25.01")
    await eventually(warns)
    await vix_at("14")

    async def is_calm():
        return not await warns()

    assert await eventually(is_calm)


@pytest.mark.parametrize(("line", "price", "said"), [(SAIL, 99, "too short"), (M_AND_M, 2990, "split")])
async def test_a_doubtful_history_is_said_and_denies_under_a_limit(desk, account, line, price, said):
    (warning,) = (await account.submit(buy(line, 1, price)))["warnings"]
    assert said in warning["message"]
    assert line["symbol"] in warning["message"]

    await desk.limit(account, var_action="deny")
    assert await denial(account, buy(INFY, 1, 1490)) == ["VAR_EXCEEDED"]


async def test_discipline_binds_only_a_client_who_opts_in_and_declares(desk, account):
    await account.submit(buy(INFY, 1, 1480, stop_loss="1490", target="1400"))
    await desk.limit(account, discipline=True)

    for stop, target in (("1490", "1600"), ("1472.70", "1600"), ("1302.30", "1900"), ("1460", "1509.90")):
        order = buy(INFY, 1, 1480, stop_loss=stop, target=target)
        assert await denial(account, order) == ["DISCIPLINE_BREACHED"]
    for stop, target in (("1472.60", "1600"), ("1302.40", "1900"), ("1460", "1510")):
        await account.submit(buy(INFY, 1, 1480, stop_loss=stop, target=target))
    await account.submit(sell(INFY, 1, 1520, stop_loss="1540", target="1490"))
    await account.submit(buy(INFY, 1, 1480))
    assert {entry["fields"]["order_type"] for entry in await account.ledger()} == {"LIMIT"}
