"""A file that comes as a request's body."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

from fastapi import Request
from pydantic import Field
from starlette.requests import ClientDisconnect

from gateway.api.exchange import CallerLeft
from gateway.refusals import MALFORMED, Refused

Text = Annotated[str, Field(pattern=r"^[^\x00-\x1f]{0,200}$")]


@asynccontextmanager
async def uploaded(request: Request, bytes_max: int) -> AsyncIterator[Path]:
    """The file is private, and is gone afterwards."""
    too_large = MALFORMED.because(f"The file is over the limit of {bytes_max} bytes.", "file", bytes_max)
    if int(request.headers.get("content-length", 0)) > bytes_max:
        raise Refused(too_large)
    with tempfile.NamedTemporaryFile() as file:
        try:
            async for chunk in request.stream():
                if file.write(chunk) and file.tell() > bytes_max:
                    raise Refused(too_large)
        except ClientDisconnect:
            raise CallerLeft from None
        file.flush()
        yield Path(file.name)
