"""Compare-and-swap of strategies, in one round trip. Those that wait at the same moment share it."""

from collections.abc import Sequence

from gateway.background import Background
from gateway.directory.database import Database
from gateway.strategies.batches import Batches
from gateway.strategies.life import Strategy
from gateway.strategies.rows import changing_part, json_of

_SWAP = """
UPDATE strategies SET version = new.version, state = new.state, owner = new.owner, life = new.life
FROM json_to_recordset(%s::json) AS new (id text, version integer, state text, owner text, life text)
WHERE strategies.id = new.id AND strategies.version = new.version - 1 RETURNING strategies.id
"""


class Swaps:
    def __init__(self, database: Database, background: Background) -> None:
        self._database = database
        self._batches = Batches(self._write, background)

    async def swap(self, after: Strategy) -> bool:
        """False if the version before `after` is not the one stored. If this raises, it may still be stored."""
        return await self._batches.join(after)

    async def _write(self, batch: Sequence[Strategy]) -> list[bool]:
        changed = {
            row[0] for row in await self._database.run_alone(_SWAP, json_of(map(changing_part, batch)))
        }
        return [each.terms.id in changed for each in batch]
