"""Backups, and what past restores lack."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from typing import Annotated

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import AfterValidator, Field
from starlette.types import Message, Receive, Scope, Send

from gateway.api.access import FILE_TYPE, Admin, Parts, Staff, StatedReason
from gateway.api.exchange import CallerLeft
from gateway.backup.locks import recipient_of
from gateway.backup.restores import Restore
from gateway.sir.types import Closed

# A caller that has stopped reading must not keep every later backup out.
STALL_SECONDS_MAX = 120

router = APIRouter(tags=["backup"])

Recipient = Annotated[
    str, Field(pattern=r"^[ -~]{1,100}$"), AfterValidator(lambda text: str(recipient_of(text)))
]


class BackupRequest(Closed):
    recipients: Annotated[
        list[Recipient], Field(min_length=1, max_length=20, description="Each is an age public key.")
    ]
    locked_key: Annotated[
        str | None,
        Field(
            pattern=r"^([A-Za-z0-9+/]{4}){1,256}([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$",
            description="A recipient's secret key, encrypted by age to a passphrase, in Base64.",
        ),
    ] = None
    reason: StatedReason = ""


class _Download(StreamingResponse):
    """Holds the backup open for exactly as long as the reply, also if the caller leaves."""

    def __init__(self, taking: AbstractAsyncContextManager[AsyncIterator[bytes]]) -> None:
        super().__init__((), headers={"Cache-Control": "no-store"}, media_type=FILE_TYPE)
        self._taking = taking

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_or_give_up(message: Message) -> None:
            try:
                await asyncio.wait_for(send(message), STALL_SECONDS_MAX)
            except TimeoutError:
                raise CallerLeft from None

        async with self._taking as self.body_iterator:
            await super().__call__(scope, receive, send_or_give_up)


@router.post("/v1/backups", response_class=StreamingResponse, responses={200: {"content": {FILE_TYPE: {}}}})
async def take_backup(gateway: Parts, origin: Admin, asked: BackupRequest) -> StreamingResponse:
    """Stream the journal, the database and the keys, encrypted. A failure midway breaks the connection."""
    return _Download(gateway.backup.taker.taking(origin, asked.reason, asked.recipients, asked.locked_key))


@router.get("/v1/restores")
async def list_restores(gateway: Parts, _: Staff) -> dict[str, list[Restore]]:
    """Each period that this install lacks because it was restored, and whether that freeze still holds."""
    return {"items": await gateway.backup.restores.all()}
