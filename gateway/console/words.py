"""Figures and times as the console writes them: rupees in Indian grouping, and IST."""

import re
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any
from urllib.parse import quote, urlencode

from brokers.money import RUPEE
from brokers.zone import IST
from gateway.clock import from_ms
from gateway.console.cookies import ROOT
from gateway.money import format_rupees, grouped
from gateway.rules.limit_words import TERMS

ABSENT = "\N{EN DASH}"

_SHORT_FORMS = {"fno": "F&O", "var": "VaR"} | {
    each.lower(): each for each in ("API", "ASM", "GSM", "ID", "IOC", "IP", "MWPL", "PAN", "VIX")
}
_STORED_UNITS = {"share": ", in bps", "index": ", in hundredths"}

Moment = datetime | int | str | None


def rupees(amount: int | str | None) -> str:
    """An integer is in 1/10,000 rupee, as inside the gateway. Text is rupees, as in the API."""
    if amount is None:
        return ABSENT
    exact = amount if isinstance(amount, int) else int(Decimal(amount) * RUPEE)
    # Only a currency's price needs more than paise.
    if abs(exact) >= 1_000 * RUPEE:
        exact = round(exact, -2)
    return format_rupees(exact).replace("Rs ", "\N{INDIAN RUPEE SIGN}").replace("-", "\N{MINUS SIGN}")


def count(number: int | None) -> str:
    if number is None:
        return ABSENT
    return ("\N{MINUS SIGN}" if number < 0 else "") + grouped(str(abs(number)))


def clock_time(moment: Moment) -> str:
    return _in_ist(moment, "%H:%M:%S")


def date_time(moment: Moment) -> str:
    return _in_ist(moment, "%d %b %Y, %H:%M:%S")


def span(milliseconds: int) -> str:
    minutes, seconds = divmod(max(milliseconds, 0) // 1000, 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 48:
        return f"{hours // 24} days"
    parts = ((hours, "h"), (minutes, "min")) if hours else ((minutes, "min"), (seconds, "s"))
    return " ".join(f"{number} {unit}" for number, unit in parts if number) or "0 s"


def plain(name: str) -> str:
    """`order_value` and `NOT_SENT` as words."""
    words = name.replace("_", " ").capitalize().split(" ")
    return " ".join(_SHORT_FORMS.get(word.lower(), word) for word in words)


def worded(sentence: str | None) -> str:
    """One of Pehra's own, which write rupees for any terminal. Never for what a person or an agent wrote."""
    return re.sub(r"\bRs (?=-?\d)", "\N{INDIAN RUPEE SIGN}", sentence or "")


def changed_thing(what: str) -> str:
    """What an effect of a change is on. Its figures are as they are stored."""
    if term := TERMS.get(what):
        return term.label + _STORED_UNITS.get(term.unit, "")
    return what


def change_summary(summary: str) -> str:
    return re.sub(r"\b\w+(?= from )", lambda name: changed_thing(name[0]), worded(summary))


def link(*parts: object, **query: object) -> str:
    """Every part is escaped, so an ID can never change which page is meant."""
    given = {name: value for name, value in query.items() if value not in (None, "")}
    path = "/".join((ROOT, *(quote(str(part), safe="") for part in parts)))
    return f"{path}?{urlencode(given)}" if given else path


def _in_ist(moment: Moment, pattern: str) -> str:
    if not moment:
        return ABSENT
    if isinstance(moment, int):
        moment = from_ms(moment)
    return (
        (datetime.fromisoformat(moment) if isinstance(moment, str) else moment)
        .astimezone(IST)
        .strftime(pattern)
    )


FILTERS: dict[str, Callable[[Any], str]] = {
    each.__name__: each
    for each in (rupees, count, clock_time, date_time, span, plain, worded, changed_thing, change_summary)
}
