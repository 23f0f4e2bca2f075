"""Reference files."""

from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query, Request
from pydantic import Field

from gateway.api.access import FILE_BODY, ClosedQuery, Parts, Risk, Staff
from gateway.api.uploads import Text, uploaded
from gateway.reference.files.limits import UNPACKED_BYTES_MAX
from gateway.reference.freshness import is_current
from gateway.reference.loader import Upload

router = APIRouter(tags=["reference data"])


class UploadQuery(ClosedQuery):
    name: Annotated[
        Text, Field(description="The file's name, for the record. Its kind is told from its content.")
    ] = ""
    reason: Text = ""
    symbol: Annotated[
        str, Field(pattern=r"^[A-Za-z0-9&._ -]{0,64}$", description="For a price history that names none.")
    ] = ""
    allow_shrink: bool = False
    preview: Annotated[bool, Field(description="Show what would change, and load nothing.")] = False


@router.post("/v1/reference", openapi_extra=FILE_BODY)
async def upload(
    request: Request, gateway: Parts, origin: Risk, query: Annotated[UploadQuery, Query()]
) -> dict[str, Any]:
    """Load one file, sent as the body. It takes effect whole or not at all."""
    async with uploaded(request, UNPACKED_BYTES_MAX) as path:
        sent = Upload(path, query.name, query.reason, query.symbol, query.allow_shrink, query.preview)
        preview = await gateway.loader.load(origin, sent)
    return {"loaded": not query.preview, **msgspec.to_builtins(preview)}


@router.get("/v1/reference")
async def list_loaded(gateway: Parts, _: Staff) -> dict[str, Any]:
    catalogue = gateway.directory.instruments
    items = [
        {
            **{name: getattr(each, name) for name in ("kind", "scope", "date", "rows", "sha256")},
            "current": is_current(each, catalogue.today, catalogue.previous),
        }
        for _, each in sorted(gateway.directory.datasets.items())
    ]
    return {"trade_date": catalogue.today, "items": items}
