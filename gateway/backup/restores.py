"""What a restored install knows about the period that it lacks."""

from dataclasses import dataclass
from datetime import datetime

import structlog
from pydantic import BaseModel
from sqlalchemy import select

from gateway.backup.tables import restores
from gateway.clock import from_ms, in_ist
from gateway.directory.database import Database
from killswitch.board import Board

log = structlog.get_logger()


class Restore(BaseModel):
    id: str
    backup_id: str
    lacks_from: datetime
    lacks_to: datetime
    kill_id: str
    frozen: bool
    kept_broker_logins: bool

    @property
    def warning(self) -> str:
        since, until = in_ist(self.lacks_from), in_ist(self.lacks_to)
        return (
            f"Restored from a backup, and lacks everything from {since} to {until} IST. "
            "Before lifting this freeze, make again each revocation, kill and tighter limit of that period, and "
            "have agents drop their retries: an idempotency key first used then would send its order again."
        )


@dataclass(frozen=True)
class Restores:
    database: Database
    board: Board

    async def all(self) -> list[Restore]:
        """Newest first."""
        newest_first = select(restores).order_by(restores.c.lacks_to_ms.desc())
        rows = await self.database.run(lambda connection: connection.execute(newest_first).mappings().all())
        return [
            Restore(
                **{str(name): value for name, value in row.items()},
                lacks_from=from_ms(row.lacks_from_ms),
                lacks_to=from_ms(row.lacks_to_ms),
                frozen=row.kill_id in self.board.engaged,
            )
            for row in rows
        ]

    async def still_frozen(self) -> list[Restore]:
        frozen = [each for each in await self.all() if each.frozen]
        for each in frozen:
            period = {"lacks_from": each.lacks_from, "lacks_to": each.lacks_to}
            log.warning("restored_and_frozen", **period, kill_id=each.kill_id)
        return frozen
