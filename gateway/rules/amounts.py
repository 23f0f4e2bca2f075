"""Sums of money as people type them."""

import re
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer, WithJsonSchema

from brokers.money import RUPEE, Money, format_money

# One lakh crore. "Unlimited" is not a setting that the exchange permits.
RUPEES_MAX = 10**12

_AMOUNT = re.compile(
    r"(?:rs\.?|inr|₹)?\s*(\d{1,3}(?:,\d\d)*,\d{3}|\d{1,3}(?:,\d{3})+|\d{1,15})(\.\d{1,4})?"
    r"\s*(?:(lakh|lac|l|crore|cr)s?\.?|/-)?",
    re.ASCII,
)
_MULTIPLES = {None: 1, "lakh": 10**5, "lac": 10**5, "l": 10**5, "crore": 10**7, "cr": 10**7}


def read_rupees(given: object) -> Money:
    is_usable = isinstance(given, str | Decimal | float) or type(given) is int
    found = _AMOUNT.fullmatch(str(given).strip().lower()) if is_usable else None
    if found is None:
        raise ValueError('should be rupees, such as "500000", "5,00,000" or "5 lakh"')
    whole, fraction, multiple = found.groups()
    rupees = Decimal(whole.replace(",", "") + (fraction or "")) * _MULTIPLES[multiple]
    if not 0 < rupees <= RUPEES_MAX:
        raise ValueError(f"should be above 0 and at most {RUPEES_MAX}")
    return int(rupees * RUPEE)


Rupees = Annotated[
    Money,
    BeforeValidator(read_rupees),
    PlainSerializer(format_money, when_used="json"),
    WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "number"}], "examples": ["500000", "5 lakh"]}),
]
