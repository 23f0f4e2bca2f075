"""One instrument and product of one client: its position, exposure and profit."""

from collections.abc import Container
from copy import copy
from typing import NamedTuple

from msgspec import Struct, field

from brokers.model import Side
from brokers.money import Money
from gateway.book.rows import LineKey, Order, Stake


class Undrawn(NamedTuple):
    """What is left of one leg of an earmark, or a GTT that has not fired."""

    owner: str
    side: Side
    quantity: int
    price: Money
    # With what has been sent and has not filled.
    unfilled: int
    is_gtt: bool = False


class Flow(Struct, gc=False):
    """One side's totals."""

    filled: int = 0
    filled_value: Money = 0
    open: int = 0
    open_value: Money = 0
    # The part of `open` that has no price of its own, such as a market order placed elsewhere.
    unpriced: int = 0
    # The part of `filled_value` that was carried in, and not traded today.
    carried_value: Money = 0
    # Kept for orders not yet placed. It counts as risk, and has no bearing on what is an exit.
    earmarked: int = 0
    earmarked_value: Money = 0
    # The part of `earmarked` that the broker holds as GTTs.
    in_gtts: int = 0

    @property
    def traded_value(self) -> Money:
        return self.filled_value - self.carried_value

    def open_worth(self, mark: Money) -> Money:
        return self.open_value + self.earmarked_value + self.unpriced * mark


class Line(Struct, gc=False):
    """Holds sums only, so the order in which fills are learnt of changes nothing."""

    key: LineKey
    buys: Flow = field(default_factory=Flow)
    sells: Flow = field(default_factory=Flow)
    opening: int = 0
    holding: int = 0
    holding_price: Money = 0
    # The broker's position less this one, while they disagree.
    disputed: int = 0
    undrawn: tuple[Undrawn, ...] = ()

    @property
    def net(self) -> int:
        return self.buys.filled - self.sells.filled

    @property
    def held(self) -> int:
        return self.buys.filled - self.sells.filled + self.holding

    @property
    def position(self) -> int:
        """What is at risk, with long positive. Holdings are not a position, and selling them is not a short."""
        net = self.buys.filled - self.sells.filled
        return max(net, min(net + self.holding, 0))

    @property
    def is_active(self) -> bool:
        return bool(self.net or self.buys.open or self.sells.open)

    @property
    def average_price(self) -> Money:
        flow = self.buys if self.net >= 0 else self.sells
        return flow.filled_value // flow.filled if flow.filled else self.holding_price

    def flow(self, side: Side) -> Flow:
        return self.buys if side == "BUY" else self.sells

    def copy(self) -> "Line":
        twin = copy(self)
        twin.buys, twin.sells = copy(self.buys), copy(self.sells)
        return twin

    def count(self, order: Order, sign: int) -> None:
        """Add the order's row, or with a `sign` of -1 take it out again."""
        if order.lapsed:
            return
        flow = self.flow(order.ticket.side)
        quantity, price = order.reserved
        if order.is_gtt:
            left = Undrawn(order.order_id, order.ticket.side, quantity, price, 0, True)
            self.earmark(order.order_id, left if quantity and sign > 0 else None)
            return
        flow.filled += sign * order.filled
        flow.filled_value += sign * order.filled_value
        flow.open += sign * quantity
        flow.open_value += sign * quantity * price
        flow.unpriced += 0 if price else sign * quantity

    def earmark(self, owner: str, left: Undrawn | None) -> None:
        """Puts `left` in the place of whatever this owner had here."""
        others = tuple(each for each in self.undrawn if each.owner != owner)
        self.undrawn = (*others, left) if left else others
        for side, flow in (("BUY", self.buys), ("SELL", self.sells)):
            flow.earmarked = sum(each.quantity for each in self.undrawn if each.side == side)
            flow.in_gtts = sum(each.quantity for each in self.undrawn if each.side == side and each.is_gtt)
            flow.earmarked_value = sum(
                each.quantity * each.price for each in self.undrawn if each.side == side
            )

    def without_earmarks(self) -> "Line":
        twin = self.copy()
        for each in self.undrawn:
            twin.earmark(each.owner, None)
        return twin

    def with_gtts_fired(self, only: Container[str] | None = None) -> "Line":
        twin = self.copy()
        for each in self.undrawn:
            if each.is_gtt and (only is None or each.owner in only):
                twin.earmark(each.owner, None)
                twin.flow(each.side).open += each.quantity
                twin.flow(each.side).open_value += each.quantity * each.price
        return twin

    def with_filled(self, owner: str) -> "Line":
        """As it would stand once this owner's leg had filled."""
        twin = self.copy()
        for each in self.undrawn:
            twin.flow(each.side).filled += each.quantity if each.owner == owner else 0
        return twin

    def carry(self, stake: Stake) -> None:
        flow = self.buys if stake.quantity > 0 else self.sells
        flow.filled += abs(stake.quantity)
        flow.filled_value += abs(stake.quantity) * stake.price
        flow.carried_value += abs(stake.quantity) * stake.price
        self.opening += stake.quantity

    def closable(self, side: Side) -> int:
        """How much that side can fill without opening anything, on both the book's word and the broker's."""
        direction = 1 if side == "SELL" else -1
        return max(min(direction * self.held, direction * (self.held + self.disputed)), 0)

    def exposure(self, last_price: Money) -> Money | None:
        """The larger of the long if every buy fills, and the short if every sell does.

        None means that a price is missing.
        """
        mark = last_price or self.average_price
        position = self.position
        if not mark and (position or self.buys.unpriced or self.sells.unpriced):
            return None
        return max(_at_worst(position, self.buys, mark), _at_worst(-self.held, self.sells, mark))

    def profit(self, last_price: Money) -> tuple[Money, Money]:
        """The day's realised and unrealised profit. What was carried in counts from the last close."""
        from_holding = min(self.holding, max(-self.net, 0))
        bought = self.buys.filled + from_holding
        cost = self.buys.filled_value + from_holding * self.holding_price
        sold, proceeds = self.sells.filled, self.sells.filled_value
        closed = min(bought, sold)
        realised = proceeds * closed // sold - cost * closed // bought if closed else 0
        if not last_price:
            return realised, 0
        return realised, proceeds - cost + (bought - sold) * last_price - realised


def _at_worst(position: int, flow: Flow, mark: Money) -> Money:
    open_value = flow.open_worth(mark)
    if position >= 0:
        return position * mark + open_value
    quantity = flow.open + flow.earmarked
    beyond_flat = quantity + position
    return -(-open_value * beyond_flat // quantity) if beyond_flat > 0 else 0
