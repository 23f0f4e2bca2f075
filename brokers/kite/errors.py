"""Kite's error envelope, mapped to the common errors."""

import re

import msgspec

from brokers.errors import BrokerError, ErrorCode

MESSAGE_CHARACTERS_MAX = 500

_REFUSALS: dict[str, ErrorCode] = {
    "TokenException": "SESSION_EXPIRED",
    "MarginException": "INSUFFICIENT_FUNDS",
    "HoldingException": "INSUFFICIENT_HOLDINGS",
    "InputException": "INVALID_ORDER",
    "OrderException": "INVALID_ORDER",
    "PermissionException": "NOT_PERMITTED",
    "UserException": "NOT_PERMITTED",
}
_TIMED_OUT = re.compile(r"time[ds]?[\s_-]*out", re.IGNORECASE)


class _Failure(msgspec.Struct):
    status: str
    message: str
    error_type: str


def error_from(status: int, body: str) -> BrokerError:
    """Only a well-formed 4xx refusal proves that Kite did nothing."""
    try:
        failure = msgspec.json.decode(body, type=_Failure)
    except (msgspec.DecodeError, RecursionError):
        return BrokerError("UNKNOWN_OUTCOME", f"HTTP {status} with a reply that could not be read")
    message = failure.message[:MESSAGE_CHARACTERS_MAX]
    # Kite has answered 400 "timed out" for orders that went live seconds later.
    if failure.status != "error" or not 400 <= status < 500 or _TIMED_OUT.search(failure.message):
        return BrokerError("UNKNOWN_OUTCOME", message)
    if status == 429:
        return BrokerError("RATE_LIMITED", message)
    return BrokerError(_REFUSALS.get(failure.error_type, "UNKNOWN_OUTCOME"), message)
