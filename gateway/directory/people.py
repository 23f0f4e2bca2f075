"""Callers, clients and their sessions at the broker."""

import hashlib
from typing import Literal, TypeAlias

from msgspec import Struct

from brokers.model import Login

# `system` is the gateway itself, as when it cancels for a kill. No token has that role.
Role: TypeAlias = Literal["agent", "risk", "compliance", "system"]


class Caller(Struct, frozen=True):
    key_id: str
    role: Role
    # Set for an agent, and for no one else.
    client_id: str | None = None


class Client(Struct, frozen=True):
    id: str
    status: str
    segments: list[str]
    limit_group: str | None = None
    pan_hash: str | None = None


class BrokerSession(Struct, frozen=True):
    id: str
    login: Login
    expires_ms: int | None


def token_hash(token: bytes) -> str:
    """A token has 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(token).hexdigest()
