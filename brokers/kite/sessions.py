"""How long a Kite login lasts."""

from datetime import datetime, timedelta

from brokers.zone import IST


def session_expiry(issued: datetime) -> datetime:
    """Every access token ends at the next 06:00 in India."""
    six = issued.astimezone(IST).replace(hour=6, minute=0, second=0, microsecond=0)
    return six if six > issued else six + timedelta(days=1)
