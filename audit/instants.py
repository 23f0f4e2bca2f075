"""The journal counts time in whole microseconds, which a float cannot hold exactly."""

from datetime import UTC, datetime, timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def to_us(at: datetime) -> int:
    return (at - EPOCH) // _MICROSECOND


def from_us(epoch_us: int) -> datetime:
    return EPOCH + epoch_us * _MICROSECOND


def instant(parameter: str) -> str:
    """SQL for a query parameter that was made by `to_us`."""
    return f"fromUnixTimestamp64Micro({{{parameter}:Int64}}, 'UTC')"
