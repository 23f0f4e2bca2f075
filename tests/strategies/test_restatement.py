"""A trigger that lives past an ex-date, from the quote to its firing."""

from datetime import date
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from brokers.money import to_money
from gateway.book.book import Book
from gateway.book.rows import Account, Stake
from gateway.calendar.calendar import BrokerHours, Calendar
from gateway.calendar.times import at, midnight_ms
from gateway.market.quotes import Quotes, Tick
from gateway.reference.records import Holiday
from gateway.strategies import commands
from gateway.strategies.life import Strategy
from gateway.strategies.runner import Runner
from tests.strategies.bench import AGENT, INFY, Bench
from tests.strategies.bodies import strategy

KEY = ("NSE", "INFY")
CALENDAR = Calendar(
    [Holiday(segment, "2027-01-26", True, True, "") for segment in ("equity", "derivatives")],
    (),
    BrokerHours(),
)


class Days:
    """A runner with one armed strategy, whose news is applied at once."""

    def __init__(self):
        bench = Bench(strategy())
        self.life, self.terms = bench.life, replace(bench.terms, expires_ms=10**15)
        self.core = SimpleNamespace(quotes=Quotes(), background=SimpleNamespace(at_stop=lambda _: None))
        self.book = Book(self.terms.client_id)
        self.core.books = SimpleNamespace(of=lambda _: self.book)
        lookout = SimpleNamespace(day_ends_ms=lambda now_ms: now_ms, is_open=lambda _: False)
        self.runner = Runner(self.core, SimpleNamespace(lookout=lookout), None)
        self.actor = SimpleNamespace(
            strategy=Strategy(self.terms, self.life), hear=lambda news: news.apply(self.life)
        )
        self.runner.actors["id"] = self.actor
        self.runner._armed.add("id")

    def quote(self, day, time, last, close=0, volume=1):
        self.now_ms = now_ms = midnight_ms(date(2027, 1, day)) + at(time)
        dates = {"today": f"2027-01-{day:02}", "previous": f"2027-01-{day - 1:02}"}
        self.core.clock = SimpleNamespace(now_ms=lambda: now_ms)
        self.core.directory = SimpleNamespace(
            instruments=SimpleNamespace(get={KEY: replace(INFY, segment="equity")}.get, **dates),
            calendar=CALENDAR,
            market_ms=lambda each: each,
            today=lambda: CALENDAR.trading_day(now_ms),
        )
        tick = Tick(*KEY, to_money(last), now_ms, now_ms, volume, previous_close=to_money(close))
        self.core.quotes.ticks[KEY] = tick

    async def see(self, *quote, **more):
        self.quote(*quote, **more)
        await self.runner.keep_warm()

    def fires(self):
        verdict = SimpleNamespace(words="", values={})
        self.runner._fire(self.actor, SimpleNamespace(at_ms=self.now_ms, last=1, verdict=verdict))
        return bool(self.life.firings)


@pytest.mark.parametrize(
    ("seen_at", "opens", "close", "fires"),
    [
        ("15:25", 750, 750, False),
        ("11:00", 750, 0, False),
        ("20:00", 1360, 1363, False),
        ("15:25", 1360, 1363, False),
        # A true fall, from a close that nobody adjusted.
        ("15:25", 1250, 1495, True),
        # It may have fallen after it was last seen.
        ("11:00", 1360, 1363, True),
        # The broker still gives the close of the day before.
        ("15:25", 1490, 1700, True),
    ],
)
async def test_the_first_tick_after_a_split_or_bonus_pauses_it_and_a_true_move_fires_it(
    seen_at, opens, close, fires
):
    days = Days()
    await days.see(5, "10:00", 1505)
    await days.see(5, "15:25" if seen_at == "20:00" else seen_at, 1500)
    await days.see(5, seen_at, 1500)

    days.quote(6, "09:15", opens, close)

    assert days.fires() is fires
    alerts = [each.details["topic"] for each in days.life.unrecorded if each.kind == "strategy_alert"]
    assert (days.life.paused_by, alerts) == (("", []) if fires else ("gateway", ["strategy_paused"]))


async def test_a_price_from_before_the_ex_dates_first_trade_hides_nothing():
    days = Days()
    await days.see(6, "08:00", 1500)
    await days.see(6, "09:05", 750)
    await days.see(6, "09:15", 1500, volume=0)

    await days.see(6, "09:16", 750)

    assert days.life.paused_by == "gateway"


@pytest.mark.parametrize(
    ("short_by", "close", "fires"), [(0, 1495, True), (0, 1000, False), (0, 0, False), (1, 1495, False)]
)
async def test_a_true_gap_of_any_size_fires_what_only_closes_a_position(short_by, close, fires):
    days = Days()
    (leg,) = days.terms.plan.legs
    held = (leg.quantity - short_by) * (1 if leg.side == "SELL" else -1)
    days.book.put(Account("C1", opening=(Stake((*KEY, leg.product), held, 1),)))
    await days.see(5, "15:25", 1500)

    days.quote(6, "09:15", 1000, close)

    assert days.fires() is fires


async def test_a_crash_within_a_day_fires_it():
    days = Days()
    await days.see(5, "10:00", 1500)

    days.quote(5, "11:00", 1000)

    assert days.fires()


async def test_once_resumed_it_is_not_paused_again():
    days = Days()
    await days.see(5, "15:25", 1500)
    await days.see(6, "09:15", 750, 750)

    commands.resume(days.life, AGENT, "", days.now_ms, days.terms)

    assert days.fires()
