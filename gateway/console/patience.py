"""A part of a page that may take longer than a proxy waits in silence."""

import asyncio
from collections.abc import Awaitable

from msgspec import Raw
from starlette.requests import Request
from starlette.responses import Response

from gateway.api.patience import answer_patiently
from gateway.console.pages import failure
from gateway.errors import Unavailable
from gateway.refusals import Refused, unavailable


async def page_patiently(request: Request, work: Awaitable[Response]) -> Response:
    """A late failure cannot change the status, so its words stand in for the part."""

    async def answer() -> Response:
        try:
            return await work
        except Refused as refusal:
            return failure(request, refusal.reasons)
        except Unavailable as trouble:
            return failure(request, [unavailable(trouble)])

    async def html() -> Raw:
        return Raw(bytes((await answering).body))

    answering = asyncio.create_task(answer())
    slow = await answer_patiently(html())
    if answering.done():
        return answering.result()
    slow.headers["content-type"] = "text/html; charset=utf-8"
    return slow
