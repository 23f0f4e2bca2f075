"""Makes a form act once, however many times it is sent."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Coroutine
from copy import copy
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute

from gateway.api.access import FILE_TYPE
from gateway.console.pages import has_acted

REMEMBERED_MAX = 2_000

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class Once:
    """A repeat gets the first one's answer. A form that failed, or only previewed, may be sent again."""

    def __init__(self) -> None:
        self._acts: dict[tuple[str, ...], asyncio.Future[Response]] = {}

    async def run(self, key: tuple[str, ...], act: Callable[[], Awaitable[Response]]) -> Response:
        if key not in self._acts:
            self._acts[key] = asyncio.ensure_future(act())
            self._acts[key].add_done_callback(lambda ended: self._forget_unless_done(key, ended))
            if len(self._acts) > REMEMBERED_MAX:
                del self._acts[next(iter(self._acts))]
        response = copy(await asyncio.shield(self._acts[key]))
        response.raw_headers = list(response.raw_headers)
        return response

    def _forget_unless_done(self, key: tuple[str, ...], ended: asyncio.Future[Response]) -> None:
        if ended.cancelled() or ended.exception() or not has_acted(ended.result()):
            self._acts.pop(key, None)


class ActsOnce(APIRoute):
    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()
        takes_file = FILE_TYPE in (self.openapi_extra or {}).get("requestBody", {}).get("content", {})

        async def handle_once(request: Request) -> Response:
            scope = request.scope
            if not scope.get("form_id"):
                return await handle(request)
            content = hashlib.sha256(scope["query_string"] + (b"" if takes_file else await request.body()))
            key = scope["form_token"], scope["form_id"][:64], scope["path"], content.hexdigest()
            once: Once = request.app.state.once
            return await once.run(key, lambda: handle(request))

        return handle_once
