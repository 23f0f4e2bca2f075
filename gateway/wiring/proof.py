"""Builds checkpoints and their verification."""

from dataclasses import dataclass

from gateway.wiring.core import Core


@dataclass(frozen=True)
class ProofParts:
    pass


async def wire_proof(core: Core) -> ProofParts:
    return ProofParts()
