"""The times that the broker chooses: its intraday square-off and its after-market window."""

from dataclasses import dataclass

from gateway.calendar.model import Phase, Traits
from gateway.calendar.times import MINUTE_MS, at

CUTOFF_LEAD_MIN_MS = 5 * MINUTE_MS
COMMODITY_MINUTES_MAX = 240
_CUTOFFS = ("cutoff_fo_stocks", "cutoff_stocks", "cutoff_derivatives", "cutoff_currency")


@dataclass(frozen=True)
class BrokerHours:
    # The equity cut-offs are Zerodha's as of 1 Nov 2026, from one secondary account. The rest are unverified.
    cutoff_fo_stocks: str = "15:12"
    cutoff_stocks: str = "15:25"
    cutoff_derivatives: str = "15:26"
    cutoff_currency: str = "16:45"
    # Before the close, which moves with the season and the commodity.
    cutoff_commodity_minutes: int = 25
    after_market_from: str = "16:00"
    after_market_to: str = "08:57"

    def __post_init__(self) -> None:
        for name in (*_CUTOFFS, "after_market_from", "after_market_to"):
            try:
                time_ms = at(getattr(self, name))
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
            # Otherwise "03:25", meant as the afternoon, would quietly move the cut-off to the close.
            if name in _CUTOFFS and time_ms <= at("09:15"):
                raise ValueError(f"{name}: must be after 09:15, on the 24-hour clock")
        if not 0 <= self.cutoff_commodity_minutes <= COMMODITY_MINUTES_MAX:
            raise ValueError(f"cutoff_commodity_minutes: must be from 0 to {COMMODITY_MINUTES_MAX}")
        if self.after_market_from == self.after_market_to:
            raise ValueError("after_market_to: must differ from after_market_from")

    def cutoff_ms(self, traits: Traits, session: Phase) -> int:
        """The session and the answer are both counted from midnight."""
        if traits.segment == "commodity":
            chosen = session.end_ms - self.cutoff_commodity_minutes * MINUTE_MS
        elif traits.segment == "equity":
            chosen = at(self.cutoff_fo_stocks if traits.has_derivatives else self.cutoff_stocks)
        else:
            chosen = at(self.cutoff_currency if traits.segment == "currency" else self.cutoff_derivatives)
        latest = session.end_ms - CUTOFF_LEAD_MIN_MS
        return chosen if session.start_ms < chosen < latest else latest

    def after_market_ms(self) -> tuple[int, int]:
        return at(self.after_market_from), at(self.after_market_to)
