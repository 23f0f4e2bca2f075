"""Starts the SDK's server at the first request, since it takes 30 MB that most installs never need."""

import asyncio
from importlib import import_module

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message

from gateway.background import Background


class Endpoint:
    def __init__(self, background: Background) -> None:
        self._background = background
        self._app: asyncio.Future[ASGIApp] | None = None

    async def answer(self, request: Request) -> Response:
        if self._app is None:
            self._app = asyncio.get_running_loop().create_future()
            self._background.spawn(_serve(self._app))
        app = await asyncio.shield(self._app)
        body = await request.body()
        unread: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]
        sent: list[Message] = []

        async def receive() -> Message:
            return unread.pop() if unread else await request.receive()

        async def send(message: Message) -> None:
            sent.append(message)

        await app({**request.scope, "body": body}, receive, send)
        response = Response(b"".join(each.get("body", b"") for each in sent), sent[0]["status"])
        response.raw_headers = list(sent[0]["headers"])
        return response


async def _serve(started: asyncio.Future[ASGIApp]) -> None:
    try:
        # On a thread, or the import would hold up orders for a third of a second.
        manager = (await asyncio.to_thread(import_module, "gateway.mcp.server")).build_manager()
        async with manager.run():
            started.set_result(manager.handle_request)
            await asyncio.Event().wait()
    finally:
        if not started.done():
            started.set_exception(RuntimeError("The MCP server did not start."))
