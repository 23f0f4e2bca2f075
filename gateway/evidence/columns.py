"""The columns of an exported table. A row is a mapping from their names."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, TypeAlias

import msgspec

from brokers.zone import IST

# Money is rupees as decimal text, and a time is RFC 3339 text with its offset. `text` is never a number.
Form: TypeAlias = Literal["text", "number", "money", "time"]
Columns: TypeAlias = Mapping[str, Form]
Row: TypeAlias = Mapping[str, Any]


def texts(names: str) -> dict[str, Form]:
    return dict.fromkeys(names.split(), "text")


def heading(name: str, form: Form) -> str:
    return f"{name}_ist" if form == "time" else name


def in_ist(at: datetime | str) -> str:
    return (datetime.fromisoformat(at) if isinstance(at, str) else at).astimezone(IST).isoformat()


def as_text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()
