"""Builds backups, and tells a restored install what it lacks."""

import asyncio
from dataclasses import dataclass

from audit.store import Connection
from gateway.backup import journal_copy
from gateway.backup.old_state import disown_state_before
from gateway.backup.restores import Restores
from gateway.backup.taker import Taker
from gateway.clock import to_ms
from gateway.wiring.core import Core
from gateway.wiring.proof import ProofParts


@dataclass(frozen=True)
class BackupParts:
    taker: Taker
    restores: Restores


async def wire_backup(core: Core, proof: ProofParts) -> BackupParts:
    settings, around = core.settings, core.around
    restores = Restores(core.database, core.switchboard.board)
    # The restore has done this too, but only to a Redis that it was told of.
    if (frozen := await restores.still_frozen()) and settings.redis_url:
        await asyncio.to_thread(
            disown_state_before, around.redis_url, core.install_id, to_ms(frozen[0].lacks_to)
        )
    connection = Connection(around.clickhouse_url, journal_copy.SETTINGS, journal_copy.QUERY_SECONDS_MAX)
    return BackupParts(Taker(core, connection, proof.checkpoints.fresh), restores)
