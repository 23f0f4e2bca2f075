"""Sends a file as it is made."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

# A caller who stops reading would otherwise keep one of the few turns to export for ever.
STALL_SECONDS_MAX = 60

_MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "jsonl": "application/x-ndjson",
    "json": "application/json",
}
A_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {media: {} for media in _MEDIA_TYPES.values()}}}


class Download(StreamingResponse):
    """The status waits for the first piece, so that a refusal is an answer and never a broken file."""

    def __init__(self, file: AsyncGenerator[bytes, None], name: str, form: str) -> None:
        headers = {
            "Content-Disposition": f'attachment; filename="pehra-{name}.{form}"',
            "Cache-Control": "no-store",
        }
        super().__init__(file, headers=headers, media_type=_MEDIA_TYPES[form])
        self._file = file

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Building stops as soon as the caller leaves."""
        sending = asyncio.create_task(self.stream_response(send))
        leaving = asyncio.create_task(self.listen_for_disconnect(receive))
        try:
            await asyncio.wait((sending, leaving), return_when=asyncio.FIRST_COMPLETED)
        finally:
            leaving.cancel()
            sending.cancel()
            await asyncio.wait((sending, leaving))
        if not sending.cancelled():
            sending.result()

    async def stream_response(self, send: Send) -> None:
        async with aclosing(self._file) as file:
            piece: bytes | None = await anext(file)
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            while piece is not None:
                async with asyncio.timeout(STALL_SECONDS_MAX):
                    await send({"type": "http.response.body", "body": piece, "more_body": True})
                piece = await anext(file, None)
        await send({"type": "http.response.body", "body": b""})
