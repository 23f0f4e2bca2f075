"""Builds the queue of held orders."""

from dataclasses import dataclass

from gateway.wiring.core import Core


@dataclass(frozen=True)
class ApprovalsParts:
    pass


async def wire_approvals(core: Core) -> ApprovalsParts:
    return ApprovalsParts()
