"""A key's mandate, as its owner writes it."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, Field

from brokers.model import Exchange, Side
from gateway.calendar.times import MINUTE_MS, at
from gateway.rules.amounts import Rupees
from gateway.rules.limits import Count, Symbol
from gateway.sir.types import Closed

# A mandate is stored with each of its key's decisions.
NAMES_MAX = 200
WINDOWS_MAX = 6

Item = TypeVar("Item")


def minutes_of(window: str) -> tuple[int, int]:
    """From midnight to the start and the end of "HH:MM-HH:MM"."""
    start, end = (at(time) // MINUTE_MS for time in window.split("-"))
    if start >= end:
        raise ValueError("should end after it starts")
    return start, end


def _checked(window: str) -> str:
    minutes_of(window)
    return window


# An empty list is refused, since it could mean either all or none.
Some = Annotated[
    list[Item], Field(min_length=1, max_length=NAMES_MAX), AfterValidator(lambda items: sorted(set(items)))
]
Name = Annotated[Symbol, AfterValidator(lambda name: name.upper())]
Window = Annotated[
    str,
    Field(pattern=r"^[0-9]{2}:[0-9]{2}-[0-9]{2}:[0-9]{2}$", examples=["09:30-15:00"]),
    AfterValidator(_checked),
]


class Mandate(Closed):
    """Whatever is left out is not narrowed."""

    exchanges: Some[Exchange] | None = None
    symbols: Some[Name] | None = None
    underlyings: Annotated[
        Some[Name] | None, Field(description="Each covers the share and all of its derivatives.")
    ] = None
    products: Some[Literal["MIS", "CNC", "NRML"]] | None = None
    sides: Annotated[Some[Side] | None, Field(description="Those on which it may open a position.")] = None
    hours: Annotated[list[Window], Field(min_length=1, max_length=WINDOWS_MAX, description="IST.")] | None = (
        None
    )
    order_value: Rupees | None = None
    order_quantity: Count | None = None
    daily_budget: Rupees | None = None
    confirm: Annotated[bool, Field(description="Each order waits for a person's approval.")] = False
    refuse_duplicates: Annotated[bool, Field(description="Deny an identical order within 5 seconds.")] = False

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)
