"""The closed set of operations. Nothing here is a fact that policy trusts."""

import re
from decimal import Decimal
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    WithJsonSchema,
    model_validator,
)

from brokers.model import Exchange, Side
from brokers.money import RUPEE, Money, format_money

QUANTITY_MAX = 10_000_000
PRICE_RUPEES_MAX = 10_000_000

_PRICE_PATTERN = r"^[0-9]{1,8}(\.[0-9]{1,4}0{0,12})?$"
_PERCENT_PATTERN = r"^[0-9]{1,2}(\.[0-9]{1,2}0{0,12})?$"
_PRICE_TEXT = re.compile(_PRICE_PATTERN)
_SMALLEST_PRICE = Decimal(1) / RUPEE


def _exact_price(given: object) -> Money:
    is_number = isinstance(given, Decimal) or type(given) is int
    if not is_number and not (isinstance(given, str) and _PRICE_TEXT.fullmatch(given)):
        raise ValueError('should be rupees as plain digits with at most 4 decimal places, such as "1495.50"')
    rupees = Decimal(given)  # type: ignore[arg-type]
    if not 0 < rupees <= PRICE_RUPEES_MAX:
        raise ValueError(f"should be above 0 and at most {PRICE_RUPEES_MAX}")
    if rupees != rupees.quantize(_SMALLEST_PRICE):
        raise ValueError("should have at most 4 decimal places; Pehra does not round")
    return int(rupees * RUPEE)


def _percent_in_bps(given: object) -> int:
    is_usable = isinstance(given, str | Decimal) or type(given) is int
    if not is_usable or not re.fullmatch(_PERCENT_PATTERN, str(given)):
        raise ValueError("should be a percentage under 100, with at most 2 decimal places")
    return int(Decimal(str(given)) * 100)


Price = Annotated[
    Money,
    BeforeValidator(_exact_price),
    PlainSerializer(format_money),
    WithJsonSchema(
        {
            "description": "Rupees, to at most 4 decimal places. A number is read exactly from its digits.",
            "anyOf": [
                {"type": "string", "pattern": _PRICE_PATTERN},
                {"type": "number", "exclusiveMinimum": 0, "maximum": PRICE_RUPEES_MAX},
            ],
        }
    ),
]
Protection = Annotated[
    int,
    BeforeValidator(_percent_in_bps),
    PlainSerializer(lambda bps: f"{Decimal(bps) / 100:.2f}"),
    WithJsonSchema(
        {
            "anyOf": [
                {"type": "string", "pattern": _PERCENT_PATTERN},
                {"type": "number", "minimum": 0, "exclusiveMaximum": 100},
            ]
        }
    ),
]
Quantity = Annotated[int, Field(gt=0, le=QUANTITY_MAX, description="Shares or units, never lots.")]
Symbol = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9&._ -]{0,63}$")]
OrderId = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$", description="Pehra's ID, not the broker's.")]
AlgoId = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,32}$")]


class Closed(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)


class Provenance(Closed):
    """The caller's own account of why. It is stored, and never shown to policy."""

    user_message: str | None = None
    agent_output: str | None = None
    strategy_id: Annotated[str, Field(max_length=128)] | None = None


class PlaceArgs(Closed):
    exchange: Exchange
    symbol: Symbol
    side: Side
    quantity: Quantity
    order_type: Annotated[
        Literal["LIMIT", "SL", "MARKET", "SL-M"],
        Field(
            description="SL is a stop with a limit price. MARKET and SL-M go out as those, at a protected price."
        ),
    ]
    limit_price: Annotated[
        Price | None, Field(description="Needed for LIMIT and SL, and only for those.")
    ] = None
    trigger_price: Annotated[
        Price | None, Field(description="Needed for SL and SL-M, and only for those.")
    ] = None
    market_protection: Annotated[
        Protection | None,
        Field(description="For MARKET and SL-M: how far from the price, in percent, it may fill."),
    ] = None
    product: Literal["MIS", "CNC", "NRML"]
    validity: Literal["DAY", "IOC"] = "DAY"
    after_market: Annotated[bool, Field(description="Have the broker hold it for the next session.")] = False
    stop_loss: Annotated[
        Price | None, Field(description="Declared for the discipline rules. Never placed.")
    ] = None
    target: Annotated[Price | None, Field(description="Declared for the discipline rules. Never placed.")] = (
        None
    )

    @model_validator(mode="after")
    def _prices_suit_the_type(self) -> Self:
        is_market = self.order_type in ("MARKET", "SL-M")
        if is_market == (self.limit_price is not None):
            raise ValueError("should have a limit_price if, and only if, order_type is LIMIT or SL")
        if (self.order_type in ("SL", "SL-M")) != (self.trigger_price is not None):
            raise ValueError("should have a trigger_price if, and only if, order_type is SL or SL-M")
        if self.market_protection is not None and not is_market:
            raise ValueError("should have a market_protection only if order_type is MARKET or SL-M")
        return self


class ModifyArgs(Closed):
    """A term that is left out stays as it was last asked for. `quantity` is the new total."""

    order_id: OrderId
    quantity: Quantity | None = None
    limit_price: Price | None = None
    trigger_price: Price | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.quantity is None and self.limit_price is None and self.trigger_price is None:
            raise ValueError("should have at least one of quantity, limit_price and trigger_price")
        return self


class CancelArgs(Closed):
    order_id: OrderId


class _Envelope(Closed):
    algo_id: Annotated[
        AlgoId | None,
        Field(description="If absent: the exchange's generic ID on a place, and the order's own otherwise."),
    ] = None
    provenance: Provenance | None = None


class PlaceOrder(_Envelope):
    op: Literal["PLACE_ORDER"]
    args: PlaceArgs
    intended_duplicate: Annotated[
        bool, Field(description="Send it even though an identical order is in doubt or was just made.")
    ] = False


class ModifyOrder(_Envelope):
    op: Literal["MODIFY_ORDER"]
    args: ModifyArgs


class CancelOrder(_Envelope):
    op: Literal["CANCEL_ORDER"]
    args: CancelArgs


Sir: TypeAlias = PlaceOrder | ModifyOrder | CancelOrder
