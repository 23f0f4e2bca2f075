"""Builds the issue of API keys and their daily login."""

from dataclasses import dataclass

from gateway.wiring.core import Core


@dataclass(frozen=True)
class KeysParts:
    pass


async def wire_keys(core: Core) -> KeysParts:
    return KeysParts()
