"""The real clock. Only market hours ever use another."""

import time
from datetime import UTC, datetime

from brokers.zone import IST


class Clock:
    def now_ms(self) -> int:
        return time.time_ns() // 1_000_000

    def now(self) -> datetime:
        return datetime.now(UTC)


def to_ms(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)


def from_ms(epoch_ms: int) -> datetime:
    return datetime.fromtimestamp(epoch_ms / 1000, UTC)


def in_ist(moment: datetime | str | None) -> str:
    """To the second, for people. Text is RFC 3339, as the API gives it."""
    at = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return f"{at.astimezone(IST):%Y-%m-%d %H:%M:%S}" if at else ""
