"""Loads the console at its first visit, so that a restart takes orders sooner."""

import asyncio
from threading import Thread
from typing import TYPE_CHECKING

from gateway.api.exchange import Exchange
from gateway.console.cookies import ROOT
from gateway.wiring import Gateway

if TYPE_CHECKING:
    from gateway.console.door import Door


def is_console(path: str) -> bool:
    return path == ROOT or path.startswith(f"{ROOT}/")


class Entrance:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._door: asyncio.Future[Door] | None = None

    async def serve(self, exchange: Exchange) -> None:
        # On a thread, or it would hold up orders for half a second.
        self._door = self._door or asyncio.ensure_future(asyncio.to_thread(self._build))
        await (await asyncio.shield(self._door)).serve(exchange)

    def _build(self) -> "Door":
        from gateway.console.door import Door
        from gateway.console.pages import compile_templates

        door = Door(self._gateway)
        # Each would otherwise be compiled on the event loop, while its first reader and every order waited.
        Thread(target=compile_templates, daemon=True).start()
        return door
