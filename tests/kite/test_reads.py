"""The front's reads when prices are scarce, and when its list of instruments is made. No gateway runs."""

import asyncio
from types import SimpleNamespace

import pytest

from gateway.background import Background
from gateway.book.line import Line
from gateway.errors import Unavailable
from gateway.kite import instruments, prices
from gateway.kite.call import Call
from gateway.kite.portfolio import Portfolio
from tests.market.rig import SETTINGS
from tests.market.test_rules import A, B, Market
from tests.routing.masters import KITE_HEAD, angel_row, datasets_of, directory_of


def giving(value):
    async def give(*_):
        return value

    return give


class Front:
    def __init__(self):
        self.market = market = Market()
        directory = SimpleNamespace(instruments={A, B})
        core = SimpleNamespace(
            quotes=market.quotes, clock=market.parts.clock, settings=SETTINGS, directory=directory
        )
        listed = SimpleNamespace(
            catalogue={A, B},
            key_named=lambda name: tuple(name.split(":")),
            token_of=lambda _: 1,
            size_of=lambda _: 1,
            naming=lambda key: {"tradingsymbol": key[1]},
        )
        self.instruments = SimpleNamespace(covering=giving(listed))
        self.prices = prices.Prices(core, self.instruments)

    async def ltp(self):
        return set(await self.prices.quotes(Call(None, "C", ("ltp",), b"i=NSE:A&i=NSE:B", b"")))

    async def positions(self):
        lines = {key: Line((*key, "MIS")) for key in (A, B)}
        for line in lines.values():
            line.carry(SimpleNamespace(quantity=5, price=90))
        book = SimpleNamespace(account=SimpleNamespace(mismatches=()), lines=lines)
        accounts = SimpleNamespace(of=lambda _: SimpleNamespace(current=giving(book)))
        found = await Portfolio(accounts, self.instruments, self.prices).positions(
            Call(None, "C", (), b"", b"")
        )
        return {row["tradingsymbol"]: row["quantity"] for row in found["net"]}


async def test_a_quiet_instrument_is_polled_for_and_waited_for_each_time_that_it_has_gone_stale():
    front = Front()
    for _ in range(3):
        front.market.now += 10_000
        front.market.tick(100, A)
        asking = asyncio.create_task(front.ltp())
        await asyncio.sleep(0)
        assert front.market.parts.demand.collect(front.market.now, ()).sought == {B}
        front.market.poll(100, B)
        assert await asking == {"NSE:A", "NSE:B"}


async def test_one_that_was_waited_for_in_vain_does_not_slow_the_next_call(monkeypatch):
    front = Front()
    front.market.tick(100, A)
    monkeypatch.setattr(prices, "WAIT_SECONDS_MAX", 0)
    await front.ltp()
    monkeypatch.setattr(prices, "WAIT_SECONDS_MAX", 600)

    assert await asyncio.wait_for(front.ltp(), 10) == {"NSE:A"}


async def test_a_position_with_no_price_hides_no_other_but_a_dead_feed_is_an_error(monkeypatch):
    monkeypatch.setattr(prices, "WAIT_SECONDS_MAX", 0)
    front = Front()
    front.market.tick(100, A)
    assert await front.positions() == {"A": 5, "B": 5}

    front.market.now += 10_000
    with pytest.raises(Unavailable):
        await front.positions()


@pytest.mark.parametrize("orders", [[], [b"{}"]])
async def test_a_long_list_is_made_at_start_only_if_a_program_has_lately_traded(orders, monkeypatch):
    made = []

    async def make(_):
        made.append(b"{}")

    monkeypatch.setattr(instruments.InstrumentList, "_make", make)
    core = SimpleNamespace(
        directory=SimpleNamespace(instruments=range(100_000)),
        clock=Market().parts.clock,
        archive=SimpleNamespace(select=giving(orders)),
        background=Background(),
    )
    listing = instruments.InstrumentList(core)
    for _ in range(2):
        await listing.prepare_if_used()
        await asyncio.sleep(0)

    assert made == orders


async def test_a_first_read_waits_for_the_list_only_if_a_token_has_to_be_made_up():
    at_kite = KITE_HEAD + (
        "408065,1594,INFY,INFOSYS,0,,0,0.05,1,EQ,NSE,NSE\n"
        "77,7,SAIL,SAIL,0,,0,0.05,1,EQ,NSE,NSE\n"
        "258,1,NIFTY26DECFUT,NIFTY,0,2026-12-29,0,0.05,65,FUT,NFO-FUT,NFO\n"
    )
    datasets = datasets_of(at_kite, [angel_row(11536, "TCS-EQ", "TCS")])
    directory = SimpleNamespace(
        **vars(directory_of(datasets)), own_instruments={}, datasets=datasets, edition=1
    )
    core = SimpleNamespace(
        directory=directory, around=SimpleNamespace(token_of=None), background=Background()
    )
    infy = "NSE", "INFY"

    brief = await instruments.InstrumentList(core).covering([infy])
    assert (brief.dump.csv, brief.token_of(infy), brief.key_named("NSE:INFY")) == ({}, 408065, infy)
    for other in ("NSE", "SAIL"), ("NSE", "TCS"), ("NFO", "NIFTY26DECFUT"), ("nowhere", ""):
        whole = await instruments.InstrumentList(core).covering([infy, other])
        assert (bool(whole.dump.csv), whole.token_of(infy)) == (True, 408065)
