"""One gateway on its default stores, as `pehra up` runs them."""

from gateway.drill.oracle.evidence import Stored
from gateway.drill.rig.base import Rig
from gateway.drill.rig.journal import JournalDatabase


class Embedded(Rig):
    async def final_records(self) -> list[Stored]:
        await self._stop_gateways()
        front, url = self._clickhouse_front(self.nodes[0].gateway.data_dir / "journal")
        await front.start()
        try:
            return await JournalDatabase(self._session, url, "default").records()
        finally:
            await front.stop()

    async def _start(self) -> None:
        await self._start_broker()
        await self._start_gateways(1)
