"""Builds alerts."""

from dataclasses import dataclass

from gateway.wiring.approvals import ApprovalsParts
from gateway.wiring.core import Core
from gateway.wiring.proof import ProofParts


@dataclass(frozen=True)
class AlertsParts:
    pass


async def wire_alerts(core: Core, proof: ProofParts, approvals: ApprovalsParts) -> AlertsParts:
    return AlertsParts()
