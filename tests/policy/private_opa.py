"""A private OPA server with the pack loaded, and a second way in for tampering with it."""

from contextlib import asynccontextmanager
from dataclasses import dataclass

from gateway.policy.opa_api import OpaApi
from gateway.policy.server import ServerEngine
from gateway.services import stores
from gateway.services.supervisor import Supervisor
from tests.services.stack import running


@dataclass(frozen=True)
class PrivateOpa:
    url: str
    engine: ServerEngine
    api: OpaApi
    supervisor: Supervisor

    @property
    def pid(self):
        return self.supervisor.pids["opa"]

    async def module(self, file_name):
        (module,) = [each for each in await self.api.modules() if each.id.endswith(f"/{file_name}")]
        return module


@asynccontextmanager
async def private_opa(pack, path):
    async with running(path, [stores.opa]) as (folder, supervisor):
        url = stores.opa_url(folder)
        engine, api = ServerEngine(pack, url), OpaApi(url)
        try:
            await engine.maintain()
            yield PrivateOpa(url, engine, api, supervisor)
        finally:
            await engine.close()
            await api.close_connection()
