"""Angel's holdings as the day began. It shows only what is left, so today's sales are added back."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from brokers.angel.rows import InstrumentRow, TradeRow
from brokers.listings import Listings
from brokers.model import Holding
from brokers.numbers import Loose, price_in, quantity_in


class HoldingRow(InstrumentRow, kw_only=True):
    quantity: Loose
    close: Loose = None
    averageprice: Loose = None
    isin: str | None = None

    def what_is_left(self, listings: Listings) -> Holding:
        key, (left,) = self.in_units(listings, quantity_in(self.quantity))
        close, average = price_in(self.close or 0), price_in(self.averageprice or 0)
        return Holding(*key, left, close, average, self.isin or "")


def taken_by(listings: Listings, trade: TradeRow) -> Holding | None:
    """What a trade for delivery took from a holding. A purchase's is negative."""
    if trade.producttype != "DELIVERY":
        return None
    key, (quantity,) = trade.in_units(listings, quantity_in(trade.fillsize))
    return Holding(
        *key, quantity if trade.transactiontype == "SELL" else -quantity, price_in(trade.fillprice)
    )


def opening_holdings(remaining: Iterable[Holding], taken: Iterable[Holding | None]) -> list[Holding]:
    # By symbol alone, since shares held under one exchange can be sold on the other.
    sold: Counter[str] = Counter()
    gone: dict[str, Holding] = {}
    for each in filter(None, taken):
        sold[each.symbol] += each.opening_quantity
        gone[each.symbol] = replace(each, opening_quantity=sold[each.symbol])
    holdings = []
    for each in remaining:
        left, gone_today = each.opening_quantity, max(sold.pop(each.symbol, 0), 0)
        # Less left than was sold proves that the figure has fallen.
        doubtful = gone_today if left >= gone_today else 0
        holdings.append(replace(each, opening_quantity=left + gone_today, doubtful_quantity=doubtful))
    # A holding that is sold out may lose its row, and the sale would then look like a short position.
    return holdings + [gone[symbol] for symbol in +sold]
