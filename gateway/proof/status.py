"""How the journal's proof stands, for staff."""

from datetime import datetime

from msgspec import Struct

from gateway.proof.checkpoints import Checkpoints
from gateway.proof.copier import Copier
from gateway.proof.verification import Verification
from gateway.proof.verifier import Verifier


class CopyStatus(Struct):
    to: str
    checkpoint: int
    problem: str | None


class ProofStatus(Struct):
    checkpoint: int
    signed_at: datetime | None
    expired_before: datetime | None
    copies: list[CopyStatus]
    verification: Verification | None


async def status_of(checkpoints: Checkpoints, verifier: Verifier, copiers: list[Copier]) -> ProofStatus:
    standing = await checkpoints.standing()
    return ProofStatus(
        standing.number,
        standing.newest.said.at if standing.newest else None,
        standing.expired_before,
        [CopyStatus(copier.kind, await copier.position(), copier.problem) for copier in copiers],
        verifier.latest,
    )
