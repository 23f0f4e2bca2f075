"""The JSON bodies of the control routes."""

from decimal import Decimal
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

from brokers.sim.faults import ReadFaultKind, WriteFaultKind
from brokers.sim.records import Product, Side
from brokers.sim.rules import QUANTITY_MAX, Refused, check_price

Name = Annotated[str, Meta(min_length=1)]
Count = Annotated[int, Meta(gt=0, le=QUANTITY_MAX)]
UrlPath = Annotated[str, Meta(pattern="^/")]


class Command(Struct, frozen=True, forbid_unknown_fields=True):
    def __post_init__(self) -> None:
        for name in ("price", "last_price"):
            if (price := getattr(self, name, None)) is not None:
                check_price(name, price)


class MoveQuote(Command, frozen=True):
    exchange: Name
    symbol: Name
    last_price: Decimal


class FillOrder(Command, frozen=True):
    order_id: Name
    quantity: Count
    price: Decimal | None = None


class PlaceOutsideOrder(Command, frozen=True):
    client: Name
    exchange: Name
    symbol: Name
    side: Side
    quantity: Count
    price: Decimal
    product: Product


class SetPosition(Command, frozen=True):
    client: Name
    exchange: Name
    symbol: Name
    product: Name
    quantity: Annotated[int, Meta(ge=-QUANTITY_MAX, le=QUANTITY_MAX)]
    price: Decimal | None = None
    overnight: bool = True


class SetHolding(Command, frozen=True):
    client: Name
    exchange: Name
    symbol: Name
    quantity: Annotated[int, Meta(ge=0, le=QUANTITY_MAX)]
    price: Decimal | None = None


class EndLogin(Command, frozen=True):
    client: Name


class SetFaults(Command, frozen=True):
    next_write: WriteFaultKind | None = None
    reads: ReadFaultKind | UnsetType | None = UNSET
    pushes: bool | None = None
    clear: bool = False
    client: Name | None = None
    paths: Annotated[list[UrlPath], Meta(min_length=1)] | None = None
    count: Count = 1
    seconds: Annotated[float, Meta(ge=0, le=86_400)] | None = None

    def __post_init__(self) -> None:
        if self.next_write is None and self.reads is UNSET and self.pushes is None and not self.clear:
            raise Refused("Give at least one of `next_write`, `reads`, `pushes` and `clear`.")
