"""A JSON answer that may take longer than a caller or a proxy waits in silence."""

import asyncio
from collections.abc import AsyncIterator, Coroutine

import msgspec
from fastapi import Response
from fastapi.responses import StreamingResponse

from gateway.errors import Unavailable
from gateway.pipeline.answers import Answer
from gateway.refusals import Refused, unavailable

SILENT_SECONDS_MAX = 5.0
JSON = "application/json"


async def answer_patiently(work: Coroutine[None, None, object]) -> Response:
    """Sends line breaks, which JSON ignores, until the work ends. A caller who leaves cancels it."""
    task = asyncio.create_task(work)
    if await _has_ended(task):
        return Response(msgspec.json.encode(task.result()), media_type=JSON)
    return StreamingResponse(_line_breaks_then_result(task), media_type=JSON)


async def _has_ended(task: asyncio.Task[object]) -> bool:
    try:
        await asyncio.wait([task], timeout=SILENT_SECONDS_MAX)
    except asyncio.CancelledError:
        task.cancel()
        raise
    return task.done()


async def _line_breaks_then_result(task: asyncio.Task[object]) -> AsyncIterator[bytes]:
    """The status has gone out by the time that the work fails, so only the body can say so."""
    try:
        yield b"\n"
        while not await _has_ended(task):
            yield b"\n"
        yield msgspec.json.encode(task.result())
    except Refused as refusal:
        yield msgspec.json.encode(Answer("denied", reasons=refusal.reasons))
    except Unavailable as failure:
        yield msgspec.json.encode(Answer("denied", reasons=[unavailable(failure)]))
    finally:
        task.cancel()
