"""Builds checkpoints and their verification."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from gateway.errors import Unavailable
from gateway.proof.verification import Verification
from gateway.wiring.core import Core


class Checkpoints:
    async def fresh(self) -> Any:
        raise Unavailable("checkpoints", "none can be signed yet")


class Verifier:
    latest: Verification | None = None

    async def verify(self, since: datetime | None = None, before: datetime | None = None) -> Verification:
        raise Unavailable("checkpoints", "none can be signed yet")


class Prover:
    async def prove(self, bodies: list[bytes]) -> dict[str, Any]:
        raise Unavailable("checkpoints", "none can be signed yet")


@dataclass(frozen=True)
class ProofParts:
    checkpoints: Checkpoints
    verifier: Verifier
    prover: Prover


async def wire_proof(core: Core) -> ProofParts:
    return ProofParts(Checkpoints(), Verifier(), Prover())
