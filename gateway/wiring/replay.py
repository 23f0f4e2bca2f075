"""Builds replay, what-if and shadow policies."""

from dataclasses import dataclass

from gateway.wiring.core import Core


@dataclass(frozen=True)
class ReplayParts:
    pass


async def wire_replay(core: Core) -> ReplayParts:
    return ReplayParts()
