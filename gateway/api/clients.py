"""Clients, one at a time or from a file."""

from typing import Annotated, Any, Self

from fastapi import APIRouter, Query, Request
from fastapi.responses import JSONResponse
from pydantic import Field, model_validator

from gateway.api.access import (
    FILE_BODY,
    Anyone,
    ClosedQuery,
    Manager,
    Parts,
    Staff,
    StatedReason,
    client_in_view,
)
from gateway.api.uploads import Text, uploaded
from gateway.api.waiting import MAY_WAIT, done_or_waiting
from gateway.clients.edits import PAN_PATTERN, ClientEdit, Status, hash_of_pan
from gateway.clients.files.sheet import FILE_BYTES_MAX
from gateway.clients.importer import Upload
from gateway.clients.onboarding import Wanted
from gateway.directory.vault import Vault
from gateway.market.instruments import Segment
from gateway.rules.algos import Name
from gateway.sir.types import Closed

router = APIRouter(tags=["clients"])

Segments = Annotated[list[Segment], Field(max_length=16)]


class _ClientFields(Closed):
    status: Status = "active"
    segments: Segments = Field(["equity"])
    group: Name | None = None
    pan: Annotated[str | None, Field(pattern=PAN_PATTERN, description="Kept only as a keyed hash.")] = None
    reason: StatedReason

    def as_edit(self, client_id: str, vault: Vault) -> ClientEdit:
        given = self.model_dump(exclude_unset=True, exclude={"client_id", "pan", "reason"})
        if "pan" in self.model_fields_set:
            given["pan_hash"] = hash_of_pan(vault, self.pan) if self.pan else None
        return ClientEdit(client_id, **given)


class NewClient(_ClientFields):
    client_id: Name


class ClientChange(_ClientFields):
    """A field that is left out stays as it is, and null clears `group` or `pan`."""

    activate: Segments = Field([], description="Segments to add.")
    deactivate: Segments = Field([], description="Segments to take away.")

    @model_validator(mode="after")
    def _is_clear(self) -> Self:
        if set(self.activate) & set(self.deactivate):
            raise ValueError("should not both activate and deactivate a segment")
        return self


class ClientQuery(ClosedQuery):
    search: Annotated[Text | None, Field(description="Part of the code, in either case.")] = None
    status: Status | None = None
    segment: Segment | None = None
    group: Name | None = None
    after: Annotated[Name | None, Field(description="An earlier page's `next`.")] = None
    limit: Annotated[int, Field(ge=1, le=1_000)] = 100


class ImportQuery(ClosedQuery):
    name: Annotated[Text, Field(description="The file's name, for the record.")] = ""
    reason: Annotated[StatedReason | None, Field(description="Required, except in a preview.")] = None
    ignore: Annotated[
        str,
        Field(
            pattern=r"^[^\x00-\x1f]*$", max_length=4_000, description="Columns to skip, with commas between."
        ),
    ] = ""
    preview: Annotated[bool, Field(description="Show what would change, and change nothing.")] = False
    expect: Annotated[
        Name | None, Field(description="A preview's `plan`. The import is refused unless it does just that.")
    ] = None

    @model_validator(mode="after")
    def _gives_a_reason(self) -> Self:
        if not (self.preview or self.reason):
            raise ValueError("needs a `reason` in the query, unless it is a preview")
        return self


@router.get("/v1/clients")
async def list_clients(gateway: Parts, _: Staff, query: Annotated[ClientQuery, Query()]) -> dict[str, Any]:
    return await gateway.clients.onboarding.page(Wanted(**query.model_dump(exclude={"limit"})), query.limit)


@router.post("/v1/clients", status_code=201, responses=MAY_WAIT)
async def create_client(gateway: Parts, origin: Manager, asked: NewClient) -> JSONResponse:
    edit = asked.as_edit(asked.client_id, gateway.vault)
    return done_or_waiting(await gateway.clients.onboarding.create(origin, edit, asked.reason), 201)


@router.get("/v1/clients/{client_id}")
async def read_client(gateway: Parts, origin: Anyone, client_id: str) -> dict[str, Any]:
    return gateway.clients.onboarding.read(client_in_view(gateway, origin, client_id))


@router.patch("/v1/clients/{client_id}", responses=MAY_WAIT)
async def change_client(gateway: Parts, origin: Manager, client_id: str, asked: ClientChange) -> JSONResponse:
    """A suspended client may only exit and cancel, and a blocked one only cancel."""
    edit = asked.as_edit(client_in_view(gateway, origin, client_id), gateway.vault)
    return done_or_waiting(await gateway.clients.onboarding.change(origin, edit, asked.reason))


@router.post("/v1/client-imports", responses=MAY_WAIT, openapi_extra=FILE_BODY)
async def import_clients(
    request: Request, gateway: Parts, origin: Manager, query: Annotated[ImportQuery, Query()]
) -> JSONResponse:
    """Create and change clients from a CSV or XLSX file, sent as the body. One error refuses all of it."""
    async with uploaded(request, FILE_BYTES_MAX) as path:
        sent = Upload(
            path, query.name, query.reason or "", query.ignore.split(","), query.preview, query.expect
        )
        return done_or_waiting(await gateway.clients.importer.take(origin, sent))
