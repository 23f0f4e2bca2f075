"""What a kill is, and what it covers."""

from typing import Literal, TypeAlias

from msgspec import Struct

ScopeName: TypeAlias = Literal["global", "client", "algo", "api_key", "instrument"]
Mode: TypeAlias = Literal["freeze", "exits_only"]
Scope: TypeAlias = tuple[ScopeName, str]


class Kill(Struct, frozen=True):
    id: str
    scope: ScopeName
    target: str
    mode: Mode
    reason: str
    engaged_by: str
    engaged_at_ms: int
    cancel_exits: bool = False
    # For an automatic trip, the figures that caused it.
    figures: dict[str, int | str] | None = None


def scopes_of(client_id: str, key_id: str, algo_id: str, exchange: str, symbol: str) -> list[Scope]:
    """Every scope that an order falls in."""
    return [
        ("global", ""),
        ("client", client_id),
        ("api_key", key_id),
        ("algo", algo_id),
        ("instrument", f"{exchange}:{symbol}"),
    ]
