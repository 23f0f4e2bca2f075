"""Engages a kill when the day's loss or a runaway program calls for one."""

from dataclasses import dataclass

from brokers.money import format_money
from gateway.clock import Clock
from gateway.directory.directory import Directory
from gateway.ids import new_id
from gateway.journal.records import Origin
from gateway.kills.strikes import Strikes
from gateway.kills.switchboard import Switchboard
from gateway.market.quotes import Quotes
from gateway.pipeline.proposal import THE_GATEWAY
from gateway.reconcile.reconciler import Reconciler
from killswitch.switch import Kill, Scope
from killswitch.triggers import RunawayThreshold, Trip, loss_trip, runaway_trip

STEP_SECONDS = 0.5


@dataclass(frozen=True)
class Trips:
    switchboard: Switchboard
    reconciler: Reconciler
    directory: Directory
    quotes: Quotes
    strikes: Strikes
    threshold: RunawayThreshold
    clock: Clock

    async def step(self) -> None:
        day = self.directory.calendar.day_at(self.clock.now_ms())
        for book in self.reconciler.owned_books():
            client = self.directory.clients.get(book.client_id)
            if client is None or day is None or book.account.day != day.date:
                continue
            if trip := loss_trip(*book.profit(self.quotes), client.daily_loss, format_money):
                await self._engage(("client", client.id), trip)
        for key_id, window in (await self.strikes.share()).items():
            if trip := runaway_trip(window, self.threshold):
                await self._engage(("api_key", key_id), trip)
                await self.strikes.forget(key_id)

    async def _engage(self, scope: Scope, trip: Trip) -> None:
        if any(kill.figures for kill in self.switchboard.board.covering([scope])):
            return
        kill = Kill(
            new_id(),
            *scope,
            trip.mode,
            trip.reason,
            THE_GATEWAY.key_id,
            self.clock.now_ms(),
            figures=trip.figures,
        )
        await self.switchboard.engage(kill, Origin(THE_GATEWAY, "", new_id()))
