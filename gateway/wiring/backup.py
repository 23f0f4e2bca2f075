"""Builds backups."""

from dataclasses import dataclass

from gateway.wiring.core import Core
from gateway.wiring.proof import ProofParts


@dataclass(frozen=True)
class BackupParts:
    pass


async def wire_backup(core: Core, proof: ProofParts) -> BackupParts:
    return BackupParts()
