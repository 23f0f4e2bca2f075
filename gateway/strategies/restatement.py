"""Pauses a waiting trigger once a split, a bonus or the like has changed what its prices mean."""

from typing import NamedTuple

from brokers.model import InstrumentKey
from brokers.money import Money
from gateway.book.book import Book
from gateway.directory.directory import Directory
from gateway.market.instruments import Instrument
from gateway.market.quotes import Quotes
from gateway.market.traits import traits_of
from gateway.money import format_rupees
from gateway.strategies.language.plan import Plan
from gateway.strategies.life import Life, Sighting

# Wider than any share's band, which counts from the official close.
JUMP_PERCENT = 22
# The official close is a mean of the last half hour, so it is a little off the last price seen.
CLOSE_PERCENT = 8
# A sighting is stored again once the price has moved this far from it.
DRIFT_PERCENT = 2
CLOSING_MS = 600_000
QUOTE_AGE_MS_MAX = 60_000


class Look(NamedTuple):
    seen: Sighting
    # Whether trading is on, and whether the price is from a trade of this session.
    is_open: bool
    has_traded: bool
    # The broker's, which is adjusted on an ex-date. 0 if it gives none.
    previous_close: Money
    previous_day: str
    # The strategy is a stop of sorts: all that it would do is to close what the client has.
    only_closes: bool = False


def look_at(directory: Directory, quotes: Quotes, key: InstrumentKey, now_ms: int) -> Look | None:
    instrument, tick = directory.instruments.get(key), quotes.ticks.get(key)
    if not (instrument and _can_be_restated(instrument) and tick):
        return None
    if now_ms - tick.received_ms > QUOTE_AGE_MS_MAX or (quote := quotes.full(key)) is None:
        return None
    traits, market_ms, catalogue = traits_of(instrument), directory.market_ms(now_ms), directory.instruments
    moment, soon = (directory.calendar.moment(traits, market_ms + ahead) for ahead in (0, CLOSING_MS))
    is_open = moment.phase == "continuous"
    is_early = not is_open and 0 < (moment.next_open_ms or 0) < directory.today().ends_ms
    day = catalogue.previous if is_early else catalogue.today
    seen = Sighting(tick.last, day, is_closing=not is_open or soon.phase != "continuous")
    return Look(seen, is_open, tick.volume > 0, quote.previous_close, catalogue.previous)


def only_closes(plan: Plan, book: Book) -> bool:
    return all(
        leg.quantity <= book.line((*leg.instrument, leg.product)).closable(leg.side) for leg in plan.legs
    )


def is_news(life: Life, look: Look) -> bool:
    before, seen = life.sighting, look.seen
    if before is None or _is_restated(before, look):
        return True
    is_later = (before.day, before.is_closing) < (seen.day, seen.is_closing)
    return look.is_open and look.has_traded and (is_later or _differ(before.price, seen.price, DRIFT_PERCENT))


def heed(life: Life, look: Look, now_ms: int) -> None:
    """Safe to repeat. The new price is what counts from then on, so a resume is not paused again."""
    if life.phase != "armed" or life.paused_by or not is_news(life, look):
        return
    before, life.sighting = life.sighting, look.seen
    if before and _is_restated(before, look):
        life.paused_by = "gateway"
        life.note = (
            f"Its instrument was at {format_rupees(before.price)} on {before.day} and is now at "
            f"{format_rupees(look.seen.price)}, as after a split or a bonus. It stays paused until it is resumed."
        )
        life.alert("strategy_paused", now_ms, life.note)


def _can_be_restated(instrument: Instrument) -> bool:
    """An adjusted option takes a new symbol."""
    is_on_a_share = instrument.segment in ("equity", "derivatives") and not instrument.on_index
    return is_on_a_share and not instrument.is_option


def _is_restated(before: Sighting, look: Look) -> bool:
    last, close = look.seen.price, look.previous_close
    if not look.is_open or before.day >= look.seen.day:
        return False
    # A close that nobody adjusted points to a true gap, which is what a stop is there for.
    if look.only_closes and not _differ(before.price, close, CLOSE_PERCENT):
        return False
    saw_the_close = before.is_closing and before.day == look.previous_day
    is_adjusted = _differ(before.price, close, CLOSE_PERCENT) and abs(last - close) < abs(last - before.price)
    return _differ(before.price, last, JUMP_PERCENT) or (saw_the_close and close > 0 and is_adjusted)


def _differ(before: Money, after: Money, percent: int) -> bool:
    return abs(after - before) * 100 > before * percent
