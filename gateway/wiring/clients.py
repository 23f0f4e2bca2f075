"""Builds onboarding and the second person's sign-off."""

from dataclasses import dataclass

from gateway.wiring.core import Core


@dataclass(frozen=True)
class ClientsParts:
    pass


async def wire_clients(core: Core) -> ClientsParts:
    return ClientsParts()
