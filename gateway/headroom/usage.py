"""How much of each running limit a client has used. It informs people and agents, and decides nothing."""

from typing import TYPE_CHECKING, Literal, NamedTuple

from gateway.live.books import LiveBook

if TYPE_CHECKING:
    from gateway.wiring.core import Core


class Usage(NamedTuple):
    # The limit's own name, and after a colon the side or underlying that it is counted for.
    name: str
    # None while a price that it needs is missing.
    used: int | None
    limit: int
    unit: Literal["money", "count"] = "money"

    @property
    def remaining(self) -> int | None:
        return None if self.used is None else max(self.limit - self.used, 0)


def usage_of(core: "Core", book: LiveBook) -> list[Usage]:
    """A limit that no one has set is left out."""
    limits, valuation = core.directory.limits_of(book.client_id), book.valued(core.marks)
    total = valuation.total
    sums = [
        ("exposure", valuation.exposure, limits.exposure),
        ("open_order_value", total.open_value, limits.open_order_value),
        ("trading_value:BUY", total.bought, limits.trading_value),
        ("trading_value:SELL", total.sold, limits.trading_value),
        ("turnover", total.bought + total.sold, limits.turnover),
        ("daily_loss", max(-sum(book.profit(core.marks)), 0), limits.daily_loss),
        *(
            (f"security_value:{name}", None if worth.unpriced else worth.exposure, limits.security_value)
            for name, worth in sorted(valuation.by_underlying.items())
            if worth.exposure or worth.unpriced
        ),
    ]
    usages = [Usage(name, used, limit) for name, used, limit in sums if limit is not None]
    if limits.orders_per_day:
        usages.append(Usage("orders_per_day", book.requests_sent, limits.orders_per_day, "count"))
    return usages
