"""A small client for agents. It needs only the standard library, and imports nothing of the gateway."""

from gateway.client.answers import Answer, Check, OutcomeUnknown, PehraError, Reason, Refused, Unreachable
from gateway.client.pehra import Change, Order, Pehra

__all__ = [
    "Answer",
    "Change",
    "Check",
    "Order",
    "OutcomeUnknown",
    "Pehra",
    "PehraError",
    "Reason",
    "Refused",
    "Unreachable",
]
