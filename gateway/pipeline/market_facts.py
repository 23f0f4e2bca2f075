"""The facts about an order's instrument and market."""

from datetime import date
from typing import Any

from brokers.model import Ticket
from gateway.directory.directory import Directory
from gateway.market.instruments import Instrument, Segment
from gateway.market.quotes import Tick
from gateway.market.traits import traits_of
from gateway.pipeline.tickets import largest_order, split_in_words

Facts = dict[str, Any]


def trade_date(directory: Directory, instrument: Instrument, ticket: Ticket, now_ms: int) -> str:
    """An after-market order is judged by the day on which it will reach the exchange."""
    if ticket.variety != "amo":
        return directory.instruments.today
    return next_session_date(directory, instrument.segment, now_ms)


def next_session_date(directory: Directory, segment: Segment, now_ms: int) -> str:
    upcoming = directory.calendar.next_trading_date(segment, directory.market_ms(now_ms))
    return upcoming or directory.instruments.today


def has_left_queue(directory: Directory, instrument: Instrument, ticket: Ticket, now_ms: int) -> bool:
    """Once its session opens, an after-market order is an ordinary one, although the broker keeps its label."""
    if ticket.variety != "amo":
        return False
    return directory.calendar.moment(traits_of(instrument), directory.market_ms(now_ms)).phase != "closed"


def market_facts(
    directory: Directory,
    instrument: Instrument,
    ticket: Ticket,
    tick: Tick | None,
    restricted: list[str],
    now_ms: int,
) -> Facts:
    days_to_expiry = instrument.days_to_expiry
    if days_to_expiry is not None and ticket.variety == "amo":
        reaches_exchange = date.fromisoformat(trade_date(directory, instrument, ticket, now_ms))
        days_to_expiry = (date.fromisoformat(instrument.expiry) - reaches_exchange).days
    moment = directory.calendar.moment(traits_of(instrument), directory.market_ms(now_ms))
    largest = largest_order(instrument)
    return {
        "instrument": {
            "kind": instrument.kind,
            "segment": instrument.segment,
            "permitted": instrument.permitted
            and instrument.underlying.upper() not in restricted
            and instrument.symbol.upper() not in restricted,
            "tick": instrument.tick,
            "lot": instrument.lot,
            "index": instrument.on_index,
            "underlying": instrument.underlying,
            "days_to_expiry": days_to_expiry,
            "listed": instrument.listed,
        },
        "market": {
            "covered": moment.covered,
            "date": moment.date,
            "phase": moment.phase,
            "now_ms": moment.now_ms,
            "next_open_ms": moment.next_open_ms,
            "intraday_cutoff_ms": moment.intraday_cutoff_ms,
            "takes_after_market": moment.takes_after_market,
        },
        "band": band_of(instrument, tick),
        "freeze": None
        if largest is None
        else {
            "largest": largest,
            "current": instrument.freeze_current,
            "split": split_in_words(ticket.quantity, largest),
        },
        "surveillance": instrument.surveillance,
    }


def band_of(instrument: Instrument, tick: Tick | None) -> Facts | None:
    """The live limits know of a band that has been flexed or revised, so they come first."""
    if tick and tick.upper_limit:
        return {"lower": tick.lower_limit, "upper": tick.upper_limit}
    close = instrument.previous_close or (tick.previous_close if tick else 0)
    if not close or instrument.band_percent is None:
        return None
    width = close * instrument.band_percent // 100
    return {"lower": close - width, "upper": close + width}
