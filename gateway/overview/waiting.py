"""How much is waiting for a person's yes or no."""

from typing import NamedTuple

from sqlalchemy import func, select

from gateway.approvals.tables import approvals
from gateway.clients.tables import sign_offs
from gateway.wiring.core import Core

LIFE_MS = 3_000


class Waiting(NamedTuple):
    approvals: int
    sign_offs: int


async def count_waiting(core: Core) -> Waiting:
    # In an outage, a query would only take a connection from those that a kill needs.
    core.directory.require_fresh()
    now_ms = core.clock.now_ms()
    conditions = (
        (approvals.c.state == "waiting") & (approvals.c.due_ms > now_ms),
        (sign_offs.c.state == "pending") & (sign_offs.c.expires_ms > now_ms),
    )
    counting = select(*(select(func.count()).where(each).scalar_subquery() for each in conditions))
    return Waiting(*await core.database.run(lambda connection: connection.execute(counting).one()))
