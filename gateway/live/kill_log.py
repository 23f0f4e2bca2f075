"""The log through which a kill reaches every process's gate at one instant."""

from contextlib import AbstractContextManager

import msgspec
from msgspec import Struct

from brokers.model import Exchange, Op
from gateway.live.store import Script, Store
from killswitch.board import Board
from killswitch.switch import Kill, Scope, scopes_of


class KillEvent(Struct, omit_defaults=True):
    engaged: Kill | None = None
    lifted: str | None = None


class KillNews(Struct):
    start: int
    events: list[KillEvent]


class Passenger(Struct, frozen=True, gc=False):
    """A request that has passed the gate and has no answer yet."""

    decision_id: str
    op: Op
    order_id: str
    client_id: str
    key_id: str
    algo_id: str
    exchange: Exchange
    symbol: str

    @property
    def scopes(self) -> list[Scope]:
        return scopes_of(self.client_id, self.key_id, self.algo_id, self.exchange, self.symbol)


class _Logged(Struct):
    kills: KillNews
    sending: list[Passenger]


_KILLS = Script("kills", _Logged, urgent=True)


class KillLog:
    def __init__(self, store: Store, board: Board) -> None:
        self._store = store
        self._board = board
        self._generation = 0
        self._seen = 0
        self._logged: set[str] = set()

    @property
    def seen(self) -> int:
        """How many events of the current generation's log this process has taken in."""
        if self._generation != self._store.generation:
            self._generation, self._seen, self._logged = self._store.generation, 0, set()
        return self._seen

    def take(self, news: KillNews) -> None:
        for event in news.events:
            if event.engaged:
                self._board.engage(event.engaged)
                self._logged.add(event.engaged.id)
            if event.lifted:
                self._board.lift(event.lifted)
        self._seen = max(self._seen, news.start + len(news.events))

    def right_of_way(self) -> AbstractContextManager[None]:
        """Orders wait at their next step meanwhile."""
        return self._store.link.replies.held_back()

    async def add(self, *events: KillEvent) -> list[Passenger]:
        """Returns what was in flight at the instant that the events took effect."""
        logged = await self._store.run(_KILLS, self.seen, *map(msgspec.json.encode, events))
        self.take(logged.kills)
        return logged.sending

    async def catch_up(self) -> None:
        """Take in others' events, and add any kill that the log lacks."""
        await self.add()
        if absent := [kill for kill in self._board.engaged.values() if kill.id not in self._logged]:
            await self.add(*(KillEvent(engaged=kill) for kill in absent))
