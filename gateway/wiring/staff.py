"""Builds people's sign-in."""

from dataclasses import dataclass

from gateway.wiring.core import Core


@dataclass(frozen=True)
class StaffParts:
    pass


async def wire_staff(core: Core) -> StaffParts:
    return StaffParts()
