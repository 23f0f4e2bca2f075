"""Builds what makes and keeps the candles, and what judges triggers by them."""

from dataclasses import dataclass

from audit.store import READER_SETTINGS, Connection
from gateway.candles.cycle import Cycle
from gateway.candles.fetcher import Fetcher
from gateway.candles.interest import Interest
from gateway.candles.library import Library
from gateway.candles.liveness import Liveness
from gateway.candles.maker import Maker
from gateway.candles.press import Press
from gateway.candles.service import Candles
from gateway.candles.shelf import Shelf
from gateway.candles.status import Status
from gateway.candles.timetable import Timetable
from gateway.market.following import Follower
from gateway.strategies.watching.watcher import Watcher
from gateway.wiring.core import Core

_CLICKHOUSE_SETTINGS = READER_SETTINGS | {"async_insert": 0, "input_format_parallel_parsing": 0}


@dataclass(frozen=True)
class CandlesParts:
    candles: Candles
    watcher: Watcher
    cycle: Cycle
    shelf: Shelf
    fetcher: Fetcher

    def status(self) -> Status:
        lanes = self.watcher.bars.lanes.values()
        return Status(
            is_maker=self.cycle.is_maker,
            instruments_made=self.cycle.instruments_made,
            grace_ms=self.cycle.grace_ms,
            armed=len(self.watcher.armed),
            series=len(lanes),
            series_incomplete=sum(lane.loaded < lane.wanted or lane.has_gaps for lane in lanes),
            last_close=self.watcher.bars.last_round,
            problems=[each for each in (self.shelf.problem, self.fetcher.problem) if each],
        )


async def wire_candles(core: Core) -> CandlesParts:
    settings, quotes, background, clock = core.settings, core.quotes, core.background, core.clock
    url = core.around.clickhouse_url
    timetable, liveness = Timetable(core.directory), Liveness(quotes, core.feed.states, settings)
    shelf = Shelf(
        Connection(url, _CLICKHOUSE_SETTINGS, 5), core.around.data_dir if url.startswith("chdb:") else None
    )
    fetcher = Fetcher(core.brokers, core.directory, core.reconciler.proven_clients, core.redis, clock)
    library = Library(timetable, shelf, fetcher.fetch if settings.broker_history else None, clock)
    interest, maker = Interest(Follower(quotes.followers)), Maker(quotes, liveness, timetable, clock)
    cycle = Cycle(interest, liveness, maker, Press(core.redis), shelf, clock, settings.candle_grace_ms)
    candles = Candles(interest, cycle, library, timetable, background, clock)
    watcher = Watcher(candles, quotes, liveness, timetable, background, clock)
    cycle.readers.append(watcher.bars.take)
    background.every(0.001, cycle.turn)
    background.every(0.001, shelf.turn)
    background.at_close(shelf.flush)
    return CandlesParts(candles, watcher, cycle, shelf, fetcher)
