"""Who may scrape, and the scrape itself."""

import asyncio
from hmac import compare_digest
from importlib import import_module
from typing import TYPE_CHECKING

from audit.store import READER_SETTINGS, Connection
from gateway.settings import revealed
from gateway.telemetry.tally import Tally
from gateway.telemetry.tracer import Tracer
from gateway.wiring.core import Core
from gateway.wiring.proof import ProofParts

if TYPE_CHECKING:
    from gateway.telemetry.page import Page

STORE_SECONDS_MAX = 1


class Metrics:
    def __init__(self, core: Core, proof: ProofParts, tally: Tally, tracer: Tracer | None) -> None:
        clickhouse = Connection(core.around.clickhouse_url, READER_SETTINGS, STORE_SECONDS_MAX)
        self._sources = core, proof, tally, tracer, clickhouse
        self._token = (revealed(core.settings.metrics_token) or "").encode()
        self._page: Page | None = None

    def is_scraper(self, token: bytes) -> bool:
        return bool(self._token) and compare_digest(token, self._token)

    async def scrape(self) -> bytes:
        if self._page is None:
            # Loaded on a thread at the first scrape, so that neither start-up nor an order waits for it.
            self._page = (await asyncio.to_thread(import_module, "gateway.telemetry.page")).Page(
                *self._sources
            )
        return await self._page.text()
