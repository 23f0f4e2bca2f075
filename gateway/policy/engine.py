"""What the order path needs from whatever evaluates the pack."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from gateway.errors import Unavailable
from gateway.policy.verdict import Verdict


class Engine(Protocol):
    # Why the engine is unhealthy, or None while it is well.
    problem: str | None

    async def decide(self, facts: bytes) -> Verdict:
        """Judge one JSON-encoded input. Raises `Unavailable` rather than guess."""

    async def maintain(self) -> None:
        """Check and repair the engine, at start and then about once a second. Raises `Unavailable`."""

    async def close(self) -> None: ...


async def probe(decide: Callable[[bytes], Awaitable[Verdict]]) -> None:
    """A working engine answers, and denies, a request that has no facts."""
    if (await decide(b"{}")).word != "deny":
        raise Unavailable("policy", "an empty input was allowed")
