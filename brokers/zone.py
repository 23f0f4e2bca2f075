"""The exchanges' time zone, which has no daylight saving."""

from datetime import timedelta, timezone

IST = timezone(timedelta(hours=5, minutes=30), "IST")
