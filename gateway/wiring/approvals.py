"""Builds the queue of held orders."""

from dataclasses import dataclass

from gateway.approvals.queue import Queue
from gateway.wiring.core import Core


@dataclass(frozen=True)
class ApprovalsParts:
    queue: Queue


async def wire_approvals(core: Core) -> ApprovalsParts:
    return ApprovalsParts(Queue(core.database, core.clock))
