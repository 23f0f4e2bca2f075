"""This process's strategies, and what wakes them: a trigger, a tick, a change in a book, or a kill."""

import asyncio
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from brokers.model import InstrumentKey
from brokers.money import Money
from gateway.book.book import Book
from gateway.ids import new_id
from gateway.market.following import Follower
from gateway.market.tick import Tick
from gateway.strategies import course, restatement
from gateway.strategies.actor import Actor, News, Stage
from gateway.strategies.guard import is_news_to, line_key_of
from gateway.strategies.life import Firing, Life, Strategy
from gateway.strategies.watching import watch
from gateway.strategies.watching.watcher import Watcher

if TYPE_CHECKING:
    from gateway.wiring.core import Core

STEP_SECONDS = 0.1
# Orders get their turn between one slice of the strategies and the next.
LOOKED_AT_ONCE = 200


class Runner:
    def __init__(self, core: "Core", stage: Stage, watcher: Watcher) -> None:
        self.actors: dict[str, Actor] = {}
        self._core = core
        self._stage = stage
        self._watcher = watcher
        self._armed: set[str] = set()
        # Each one with orders or a position, with its part of the book as it was last woken for.
        self._active: dict[Actor, object] = {}
        self._editions: dict[str, tuple[int, int]] = {}
        self._guards: dict[InstrumentKey, set[Actor]] = {}
        self._legs = Follower(core.quotes.followers)
        self._stoppers_seen: tuple[object, ...] = ()
        self._stepping: asyncio.Task[None] | None = None
        core.background.at_stop(self._rest)

    def host(self, strategy: Strategy) -> Actor:
        """Its trigger is armed when this returns."""
        if actor := self.actors.get(strategy.terms.id):
            if strategy.version > actor.strategy.version:
                actor.doubt()
            return actor
        actor = self.actors[strategy.terms.id] = Actor(self._stage, strategy, self._place)
        self._place(actor)
        actor.wake()
        self._stepping = self._stepping or self._core.background.every(STEP_SECONDS, self._step)
        return actor

    async def change(self, strategy: Strategy, apply: Callable[[Life], None]) -> None:
        """Returns once it is stored. The process that stores a change runs the strategy from then on."""
        stored: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.host(strategy).hear(News(apply, stored))
        await stored

    async def keep_warm(self) -> None:
        """Or a trigger's order would first wait for its idle account to be read, and for its price band."""
        core, clients, legs = self._core, set(), set[InstrumentKey]()
        for actors in self._in_slices():
            for actor in (each for each in actors if each.strategy.terms.id in self._armed):
                terms = actor.strategy.terms
                self._mind_the_price(actor)
                legs.update(leg.instrument for leg in terms.plan.legs)
                if terms.client_id not in clients and self._stage.lookout.is_open(terms.plan.legs[0]):
                    clients.add(terms.client_id)
                    await core.reconciler.refresh(core.books.of(terms.client_id), wait=False)
            await asyncio.sleep(0)
        self._follow(legs if self.actors else set())

    def fresh_price(self, key: InstrumentKey) -> Money:
        return self._watcher.fresh_price(key)

    def _follow(self, legs: set[InstrumentKey]) -> None:
        self._legs.remove(self._legs.keys - legs)
        self._legs.add(legs - self._legs.keys)

    def _place(self, actor: Actor) -> None:
        """Puts it where whatever should wake it will find it."""
        terms, life = actor.strategy.terms, actor.strategy.life
        is_own = not actor.is_gone and actor.strategy.owner == self._stage.process and not life.is_closed
        if is_own and life.phase == "armed" and not life.paused_by:
            self._arm(actor)
        elif terms.id in self._armed:
            self._armed.remove(terms.id)
            self._watcher.disarm(terms.id)
        if is_own and life.phase != "armed":
            self._active.setdefault(actor, None)
        else:
            self._active.pop(actor, None)
        self._set_guard(actor, is_own and life.owed > 0)
        if actor.is_gone:
            self.actors.pop(terms.id, None)

    def _arm(self, actor: Actor) -> None:
        terms, life = actor.strategy.terms, actor.strategy.life
        # A firing may be waiting to be stored.
        if terms.id not in self._armed and not actor.has_news:
            self._armed.add(terms.id)
            fire = partial(self._fire, actor)
            from_price = life.from_price if life.since_ms == terms.created_ms else 0
            self._watcher.arm(
                terms.id,
                terms.plan,
                fire,
                after_ms=life.since_ms,
                has_fired=bool(life.firings),
                from_price=from_price,
            )

    def _fire(self, actor: Actor, fired: watch.Firing) -> None:
        terms = actor.strategy.terms
        self._armed.discard(terms.id)
        is_bar = bool(terms.plan.trigger and terms.plan.trigger.timeframe)
        firing = Firing(new_id(), fired.at_ms, fired.last, fired.verdict.words, fired.verdict.values)
        # The session's last bar closes with the market. It is passed over, and the trigger stays armed.
        is_late = is_bar and not self._stage.lookout.is_open(terms.plan.legs[0])
        self._mind_the_price(actor)
        actor.hear(News(partial(course.pass_over if is_late else course.fire, terms, firing=firing)))

    def _mind_the_price(self, actor: Actor) -> None:
        """One that will not see another day has nothing to store."""
        core, terms, life = self._core, actor.strategy.terms, actor.strategy.life
        now_ms, trigger = core.clock.now_ms(), terms.plan.trigger
        if trigger and (life.sighting or terms.expires_ms > self._stage.lookout.day_ends_ms(now_ms)):
            look = restatement.look_at(core.directory, core.quotes, trigger.instrument, now_ms)
            if look and restatement.is_news(life, look):
                closes = restatement.only_closes(terms.plan, core.books.of(terms.client_id))
                look = look._replace(only_closes=closes)
                actor.hear(News(partial(restatement.heed, look=look, now_ms=now_ms)))

    def _set_guard(self, actor: Actor, is_guarding: bool) -> None:
        key, listeners = actor.strategy.terms.plan.legs[0].instrument, self._core.quotes.listeners
        if is_guarding:
            self._guards.setdefault(key, set()).add(actor)
            if self._on_tick not in listeners:
                listeners.append(self._on_tick)
        elif actor in self._guards.get(key, ()):
            self._guards[key].remove(actor)

    def _on_tick(self, tick: Tick) -> None:
        for actor in self._guards.get((tick.exchange, tick.symbol), ()):
            if is_news_to(actor.strategy.terms.plan, actor.strategy.life, tick.last):
                actor.wake()

    async def _step(self) -> None:
        if not self.actors and self._stepping:
            self._stepping.cancel()
            self._stepping = None
            self._follow(set())
            return
        await self._wake_the_stopped()
        books, clients = self._core.books, {each.strategy.terms.client_id for each in self._active}
        # An account that this process reconciles is always current here.
        await asyncio.gather(*map(books.current, clients - self._core.reconciler.watches.keys()))
        editions, self._editions = self._editions, {each: books.of(each).edition for each in clients}
        for actor, seen in self._active.items():
            client_id = actor.strategy.terms.client_id
            if seen and editions.get(client_id) == self._editions.get(client_id):
                continue
            if (latest := _part_of(books.of(client_id), actor.strategy)) != seen:
                self._active[actor] = latest
                actor.wake()

    async def _wake_the_stopped(self) -> None:
        core, keys = self._core, self._core.keyring.keys
        stoppers = set(core.switchboard.board.engaged), len(core.directory.stored_kills), keys
        if stoppers == self._stoppers_seen:
            return
        self._stoppers_seen = stoppers
        for actors in self._in_slices():
            for actor in actors:
                terms = actor.strategy.terms
                key = keys.get(terms.origin.caller.key_id)
                if (key and key.revoked) or self._stage.lookout.kills_over(
                    terms, actor.strategy.life.since_ms
                ):
                    actor.wake()
            await asyncio.sleep(0)

    def _in_slices(self) -> list[list[Actor]]:
        actors = iter(self.actors.values())
        return list(iter(lambda: list(islice(actors, LOOKED_AT_ONCE)), []))

    async def _rest(self) -> None:
        for actor in self.actors.values():
            actor.is_gone = True
            actor.rest()


def _part_of(book: Book, strategy: Strategy) -> object:
    line = book.line(line_key_of(strategy.terms.plan.legs[0]))
    orders = [book.orders.get(each.order_id) for each in strategy.life.children if each.follows_book]
    return orders, line.held, line.disputed, line.buys.open, line.sells.open
