"""Quotes, from the feed. However often a program asks, the broker is asked no more."""

import asyncio
from collections.abc import Callable, Collection, Iterable
from itertools import chain, islice, repeat
from typing import TYPE_CHECKING

from brokers.model import InstrumentKey, Level, Quote
from brokers.money import Money
from gateway.errors import Unavailable
from gateway.kite.call import Call, pairs_in, refuse
from gateway.kite.instruments import InstrumentList, key_in
from gateway.kite.rows import Row, kite_time, rupees
from gateway.market.following import Follower
from gateway.refusals import TOO_MANY_TRIES, Refused

if TYPE_CHECKING:
    from gateway.wiring.core import Core

FULL_QUOTES_MAX = 500
BRIEF_QUOTES_MAX = 1_000
FOLLOWED_MAX = 3_000
FOLLOW_MS = 60_000
WAIT_SECONDS_MAX = 3.0
POLL_SECONDS = 0.03
ROWS_AT_ONCE = 100
DEPTH = 5


class Prices:
    def __init__(self, core: "Core", instruments: InstrumentList) -> None:
        self._core = core
        self._instruments = instruments
        # For each client, with when each instrument was last asked for.
        self._followed: dict[str, tuple[Follower, dict[InstrumentKey, int]]] = {}
        # When each was last waited for in vain, unless it has been quoted since.
        self._missed_ms: dict[InstrumentKey, int] = {}

    def is_fresh(self, key: InstrumentKey) -> bool:
        """By when the feed last vouched for it, so a closed market still has its last prices."""
        return self._is_within(key, self._core.settings.quote_age_ms)

    def seek(self, keys: Iterable[InstrumentKey]) -> None:
        """Only a poll keeps a quiet instrument fresh, so one is asked for before the price has gone stale."""
        quotes, age_ms = self._core.quotes, self._core.settings.quote_age_ms // 2
        quotes.sought.update(key for key in keys if not self._is_within(key, age_ms))

    async def quotes(self, call: Call) -> dict[str, Row]:
        """As at Kite, a name that is not known is left out."""
        render, count_max = _KINDS[call.named[0] if call.named else "full"]
        pairs = pairs_in(call.query, 2 * BRIEF_QUOTES_MAX)
        if len(pairs) > count_max or any(name != "i" for name, _ in pairs):
            refuse("i", f"should be the only parameter, given at most {count_max} times")
        listed = await self._instruments.covering(key_in(name) for _, name in pairs)
        keys = {name: key for _, name in pairs if (key := listed.key_named(name))}
        self._follow(call.client_id, keys.values())
        await self._wait_for(keys.values())
        rows = {}
        for count, (name, key) in enumerate(keys.items(), 1):
            if self.is_fresh(key) and (quote := self._core.quotes.full(key)):
                rows[name] = {"instrument_token": listed.token_of(key)} | render(quote, listed.size_of(key))
            if count % ROWS_AT_ONCE == 0:
                await asyncio.sleep(0)
        if keys and not rows:
            raise Unavailable("broker", "it has given no fresh price for these instruments")
        return rows

    async def last_known(
        self, client_id: str, keys: Collection[InstrumentKey], awaited: Collection[InstrumentKey]
    ) -> dict[InstrumentKey, Money]:
        """However old. Those that are `awaited` get a moment to become fresh."""
        known = [key for key in keys if key in self._core.directory.instruments]
        self._follow(client_id, known)
        await self._wait_for([key for key in known if key in awaited])
        ticks = self._core.quotes.ticks
        return {key: ticks[key].last for key in known if key in ticks}

    async def let_go(self) -> None:
        oldest_ms = self._core.clock.now_ms() - FOLLOW_MS
        self._missed_ms = {key: at for key, at in self._missed_ms.items() if at >= oldest_ms}
        for client_id, (follower, asked) in list(self._followed.items()):
            lapsed = [key for key, last_ms in asked.items() if last_ms < oldest_ms]
            follower.remove(lapsed)
            for key in lapsed:
                del asked[key]
            if not asked:
                del self._followed[client_id]

    def _follow(self, client_id: str, keys: Collection[InstrumentKey]) -> None:
        quotes, now_ms = self._core.quotes, self._core.clock.now_ms()
        follower, asked = self._followed.setdefault(client_id, (Follower(quotes.followers), {}))
        new = {key for key in keys if key not in asked}
        if len(asked) + len(new) > FOLLOWED_MAX:
            message = f"At most {FOLLOWED_MAX} different instruments are quoted in a minute. Wait a minute."
            raise Refused(TOO_MANY_TRIES.because(message, limit=FOLLOWED_MAX))
        asked.update(dict.fromkeys(keys, now_ms))
        if new:
            follower.add(new)
            quotes.urgent.set()

    async def _wait_for(self, keys: Collection[InstrumentKey]) -> None:
        """One that stayed unquoted at the last call must not slow every call that has others to give."""
        self.seek(keys)
        is_partial = any(map(self.is_fresh, keys))
        awaited = [key for key in keys if not (is_partial and self._was_missed(key))]
        try:
            async with asyncio.timeout(WAIT_SECONDS_MAX):
                while awaited := [key for key in awaited if not self.is_fresh(key)]:
                    await asyncio.sleep(POLL_SECONDS)
        except TimeoutError:
            self._missed_ms |= dict.fromkeys(awaited, self._core.clock.now_ms())

    def _was_missed(self, key: InstrumentKey) -> bool:
        tick = self._core.quotes.ticks.get(key)
        return self._missed_ms.get(key, 0) > (tick.received_ms if tick else 0)

    def _is_within(self, key: InstrumentKey, age_ms: int) -> bool:
        tick = self._core.quotes.ticks.get(key)
        return tick is not None and self._core.clock.now_ms() - tick.received_ms <= age_ms


def padded(levels: tuple[Level, ...]) -> list[Level]:
    return list(islice(chain(levels, repeat((0, 0, 0))), DEPTH))


def _last(quote: Quote, _: int) -> Row:
    return {"last_price": rupees(quote.last_price)}


def _ohlc(quote: Quote, size: int) -> Row:
    day = {"open": quote.open, "high": quote.high, "low": quote.low, "close": quote.previous_close}
    return _last(quote, size) | {"ohlc": {name: rupees(price) for name, price in day.items()}}


def _full(quote: Quote, size: int) -> Row:
    depth = {
        side: [
            {"price": rupees(price), "quantity": quantity // size, "orders": orders}
            for price, quantity, orders in padded(levels)
        ]
        for side, levels in (("buy", quote.bids), ("sell", quote.asks))
    }
    return _ohlc(quote, size) | {
        "timestamp": kite_time(quote.exchange_time_ms),
        "last_trade_time": kite_time(quote.last_trade_ms),
        "last_quantity": quote.last_quantity // size,
        **{f"{side}_quantity": sum(each["quantity"] for each in levels) for side, levels in depth.items()},
        "volume": quote.volume // size,
        "average_price": rupees(quote.average_price),
        "oi": quote.open_interest // size,
        "oi_day_high": 0,
        "oi_day_low": 0,
        "net_change": rupees(quote.last_price - quote.previous_close) if quote.previous_close else 0,
        "lower_circuit_limit": rupees(quote.lower_limit),
        "upper_circuit_limit": rupees(quote.upper_limit),
        "depth": depth,
    }


_KINDS: dict[str, tuple[Callable[[Quote, int], Row], int]] = {
    "ltp": (_last, BRIEF_QUOTES_MAX),
    "ohlc": (_ohlc, BRIEF_QUOTES_MAX),
    "full": (_full, FULL_QUOTES_MAX),
}
