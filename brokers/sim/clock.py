"""Time as an Indian broker writes it."""

from datetime import datetime, timedelta, timezone
from functools import lru_cache

_IST = timezone(timedelta(hours=5, minutes=30))


@lru_cache(maxsize=256)
def indian_time(epoch_seconds: int) -> str:
    return datetime.fromtimestamp(epoch_seconds, _IST).strftime("%Y-%m-%d %H:%M:%S")
