"""Keeps this process's quotes current: from the brokers whose feeds it holds, and from the other processes."""

import asyncio
from collections.abc import Iterable
from time import monotonic

from brokers.model import InstrumentKey, Quote
from brokers.registry import UnknownBroker, adaptor_named
from brokers.ticks import TICKS_AT_ONCE, TickCodec
from gateway.directory.people import BrokerSession
from gateway.errors import Unavailable
from gateway.market.demand import Waits
from gateway.market.parts import FeedParts
from gateway.market.relay import LEASE_MS, Bulletin, Relay, Round
from gateway.market.source import Source
from gateway.market.state import FeedState
from gateway.market.tick import Tick

STEP_SECONDS = 0.1
# A process with no company has only its leases to renew.
ALONE_SECONDS = 0.4
# Wants and states are told this often even if unchanged, since a bulletin can be missed.
RETELL_SECONDS = 1.0
# A holder that cannot reach its broker for this long stands aside, in case another process can.
UNREACHABLE_MS = 10_000


class QuoteFeed:
    def __init__(self, parts: FeedParts, relay: Relay) -> None:
        self._parts = parts
        self._brokers = parts.brokers
        self._relay = relay
        self._codecs: dict[str, TickCodec | None] = {}
        self._sources: dict[str, Source] = {}
        self._sessions: dict[str, BrokerSession] | None = None
        # The IDs of the sessions at each broker that has any. No other broker is ever contacted.
        self._in_use: dict[str, set[str]] = {}
        self._held: list[str] = []
        self._others: list[str] = []
        self._heard: dict[str, tuple[str, FeedState]] = {}
        self._aside_until: dict[str, float] = {}
        self._told_wants = parts.demand.own
        self._renewed_at = self._told_at = -float("inf")
        parts.quotes.unpack = self._unpack

    @property
    def wanted(self) -> frozenset[InstrumentKey]:
        """What this process's orders and books need quoted."""
        return self._parts.demand.own.wanted

    def states(self) -> list[FeedState]:
        """One for each broker at which an account has logged in."""
        return [self._state_of(name) for name in sorted(self._in_use)]

    async def step(self) -> None:
        parts = self._parts
        now_ms = parts.clock.now_ms()
        parts.quotes.announce_drift(now_ms)
        self._follow_sessions()
        waits = parts.demand.collect(now_ms, self._standing_wants())
        try:
            if self._others or monotonic() - self._renewed_at >= ALONE_SECONDS:
                await self._confer(waits)
        except Unavailable:
            if monotonic() - self._renewed_at > LEASE_MS / 1000:
                self._hold([])
            raise
        for name in self._held:
            self._sources[name].tend(parts.clock.now_ms())

    def _follow_sessions(self) -> None:
        sessions = self._parts.directory.sessions
        if sessions is self._sessions:
            return
        before, self._sessions, self._in_use = self._in_use, sessions, {}
        for session in sessions.values():
            self._in_use.setdefault(session.login.broker, set()).add(session.id)
        for name in list(self._in_use):
            try:
                adaptor_named(name)
            except UnknownBroker:
                # An adaptor that has been uninstalled must not stop the other brokers' feeds.
                del self._in_use[name]
        for name, source in self._sources.items():
            if self._in_use.get(name, set()) - before.get(name, set()):
                source.retry_now()
        self._renewed_at = min(self._renewed_at, monotonic() - ALONE_SECONDS)

    def _standing_wants(self) -> Iterable[InstrumentKey]:
        """While one read covers every instrument, no order need wait for its first quote."""
        instruments = self._parts.directory.instruments
        if any(
            len(instruments) < self._brokers[name].adaptor.abilities.quotes_per_read for name in self._in_use
        ):
            yield from instruments

    async def _confer(self, waits: Waits) -> None:
        began = monotonic()
        brokers = [name for name in self._in_use if not self._stands_aside(name)]
        answer = await self._relay.exchange(brokers, self._bulletin(waits))
        self._renewed_at = began
        self._hold(answer.held)
        self._hear(answer)
        await self._take([tick for bulletin in answer.bulletins for tick in bulletin.ticks])

    def _stands_aside(self, name: str) -> bool:
        if self._others and name in self._held:
            poller = self._sources[name].poller
            if 0 < poller.unreachable_since_ms < self._parts.clock.now_ms() - UNREACHABLE_MS:
                poller.unreachable_since_ms = 0
                self._aside_until[name] = monotonic() + 1.5 * LEASE_MS / 1000
        return monotonic() < self._aside_until.get(name, 0)

    def _bulletin(self, waits: Waits) -> Bulletin | None:
        parts, bulletin = self._parts, None
        if self._others:
            ticks = [parts.quotes.ticks[key] for key in parts.news]
            bulletin = Bulletin(self._relay.process, ticks, parts.answers.copy(), waits)
            if monotonic() - self._told_at >= RETELL_SECONDS or self._told_wants is not parts.demand.own:
                bulletin.wants, bulletin.feeds = parts.demand.own, list(map(self._state_of, self._held))
                self._told_at, self._told_wants = monotonic(), parts.demand.own
            elif not (ticks or parts.answers or waits.awaited or waits.sought):
                bulletin = None
        parts.news.clear()
        parts.answers.clear()
        return bulletin

    def _hear(self, answer: Round) -> None:
        parts = self._parts
        if set(answer.others).difference(self._others):
            # A newcomer starts from everything that is known.
            self._told_at = -float("inf")
            parts.news.update(parts.quotes.ticks if self._held else ())
        self._others = answer.others
        parts.demand.keep_only(answer.others)
        for bulletin in answer.bulletins:
            for client_id, answered in bulletin.answers:
                if session := parts.directory.sessions.get(client_id):
                    self._brokers.breaker_for(session.login).record_read(answered=answered)
            if bulletin.wants is not None:
                parts.demand.hear(bulletin.process, bulletin.wants)
            if bulletin.waits is not None:
                parts.demand.note_waits(bulletin.waits, parts.clock.now_ms())
            self._heard |= {each.broker: (bulletin.process, each) for each in bulletin.feeds}

    async def _take(self, ticks: list[Tick]) -> None:
        for number, tick in enumerate(ticks, 1):
            self._parts.quotes.take(tick)
            if tick.polled_ms == tick.arrived_ms:
                self._parts.demand.note_polled((tick.exchange, tick.symbol))
            if number % TICKS_AT_ONCE == 0:
                await asyncio.sleep(0)

    def _hold(self, names: list[str]) -> None:
        for name in set(self._held).difference(names):
            self._sources[name].stop()
        for name in set(names).difference(self._sources):
            codec = self._codec_of(name) if self._parts.settings.stream_ticks else None
            self._sources[name] = Source(self._parts, self._brokers[name], codec)
        self._held = names

    def _state_of(self, name: str) -> FeedState:
        if name in self._held:
            return self._sources[name].state()
        process, state = self._heard.get(name, ("", None))
        if state and process in self._others:
            return state
        return FeedState(broker=name, state="down", problem="no gateway process holds this feed")

    def _codec_of(self, name: str) -> TickCodec | None:
        if name not in self._codecs:
            make = self._brokers[name].adaptor.ticks
            self._codecs[name] = make() if make else None
        return self._codecs[name]

    def _unpack(self, tick: Tick, packet: bytes) -> Quote | None:
        codec = self._codec_of(tick.broker)
        listing = self._brokers[tick.broker].line.listings.of((tick.exchange, tick.symbol))
        return codec.quote(listing, packet) if codec and listing else None
