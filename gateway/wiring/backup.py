"""Builds backups, and tells a restored install what it lacks."""

import asyncio
from dataclasses import dataclass

from audit.store import Connection
from gateway.backup import journal_copy
from gateway.backup.old_state import disown_state_before
from gateway.backup.restores import Restores
from gateway.backup.taker import Taker
from gateway.clock import to_ms
from gateway.settings import Settings
from gateway.wiring.core import Core
from gateway.wiring.proof import ProofParts
from gateway.wiring.stores import Stores, Surroundings


@dataclass(frozen=True)
class BackupParts:
    taker: Taker
    restores: Restores


async def disown_old_state(settings: Settings, around: Surroundings, stores: Stores) -> None:
    """Before anything reads Redis. The restore has done this too, but only to a Redis that it was told of."""
    if (frozen := await Restores(stores.database, stores.board).still_frozen()) and settings.redis_url:
        await asyncio.to_thread(
            disown_state_before, around.redis_url, stores.install_id, to_ms(frozen[0].lacks_to)
        )


async def wire_backup(core: Core, proof: ProofParts) -> BackupParts:
    connection = Connection(core.around.clickhouse_url, journal_copy.SETTINGS, journal_copy.QUERY_SECONDS_MAX)
    return BackupParts(
        Taker(core, connection, proof.checkpoints.fresh), Restores(core.database, core.switchboard.board)
    )
