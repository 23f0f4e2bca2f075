"""One set of errors for every broker."""

from typing import Literal, TypeAlias

from msgspec import Struct

ErrorCode: TypeAlias = Literal[
    "UNKNOWN_OUTCOME",
    "NETWORK",
    "SESSION_EXPIRED",
    "RATE_LIMITED",
    "INSUFFICIENT_FUNDS",
    "INSUFFICIENT_HOLDINGS",
    "INVALID_ORDER",
    "NOT_PERMITTED",
]


class BrokerError(Struct, frozen=True):
    code: ErrorCode
    message: str


class ReadFailed(Exception):
    """A read gave no trustworthy answer. It says nothing about the account, least of all that it is flat."""

    def __init__(self, error: BrokerError) -> None:
        super().__init__(error.message)
        self.error = error

    @property
    def was_answered(self) -> bool:
        """Whether the broker gave a proper refusal, which shows that it is up."""
        return self.error.code not in ("NETWORK", "UNKNOWN_OUTCOME")
