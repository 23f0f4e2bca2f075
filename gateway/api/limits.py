"""Limits."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, Path
from fastapi.responses import JSONResponse
from pydantic import BaseModel, BeforeValidator, Field, model_validator

from gateway.api.access import Anyone, Parts, Risk, Staff, StatedReason, client_in_view
from gateway.api.moments import end_of
from gateway.api.waiting import MAY_WAIT, done_or_waiting
from gateway.clock import to_ms
from gateway.rules.algos import Name
from gateway.rules.layers import FIRM
from gateway.rules.limit_views import all_layers, limits_in_force
from gateway.rules.limits import Limits
from gateway.rules.timelines import LayerEdit
from gateway.sir.types import Closed

router = APIRouter(tags=["rules"])

_UNIT_MS = {"s": 1_000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}


class LimitsChange(Closed):
    limits: Annotated[
        Limits, Field(description="Those left out stay as they are. Null removes one from this layer.")
    ] = Limits()
    until: Annotated[
        Annotated[datetime, BeforeValidator(lambda text: end_of(str(text)))] | None,
        Field(
            description="Makes the change temporary. In IST unless it has an offset; a date means its end."
        ),
    ] = None
    duration: Annotated[
        str | None,
        Field(pattern=r"^[1-9][0-9]{0,7}[smhd]$", description="The same, from now: 90m, 2h or 3d."),
    ] = None
    end_temporary: list[str] = Field([], max_length=100, description="Limits whose temporary values end now.")
    reason: StatedReason

    @model_validator(mode="after")
    def _is_clear(self) -> Self:
        if not self.model_fields_set & {"limits", "end_temporary"}:
            raise ValueError("should have `limits` or `end_temporary`")
        if self.until and self.duration:
            raise ValueError("should have `until` or `duration`, not both")
        if not set(self.end_temporary) <= Limits.model_fields.keys():
            raise ValueError("should have only names of limits in `end_temporary`")
        return self

    def as_edit(self, now_ms: int) -> LayerEdit:
        until_ms = to_ms(self.until) if self.until else None
        if self.duration:
            until_ms = now_ms + int(self.duration[:-1]) * _UNIT_MS[self.duration[-1]]
        return LayerEdit(
            self.limits.model_dump(mode="json", exclude_unset=True), until_ms, self.end_temporary
        )


class LimitInForce(BaseModel):
    value: Any
    set_by: Annotated[
        str | None, Field(description="client, group, firm or default. Null if no one has set it.")
    ]
    until: Annotated[datetime | None, Field(description="Present if it will then change by itself.")] = None


@router.get("/v1/limits")
async def list_limits(gateway: Parts, _: Staff) -> JSONResponse:
    """What each layer sets, and who is in each group."""
    return JSONResponse(all_layers(gateway.directory, gateway.clock.now_ms()))


@router.get("/v1/clients/{client_id}/limits", response_model_exclude_unset=True)
async def read_in_force(gateway: Parts, origin: Anyone, client_id: str) -> dict[str, LimitInForce]:
    client_id, sees_firm = client_in_view(gateway, origin, client_id), origin.caller.client_id is None
    found = limits_in_force(gateway.directory, client_id, gateway.clock.now_ms(), with_firm_caps=sees_firm)
    return {name: LimitInForce(**each) for name, each in found.items()}


@router.patch("/v1/limits/firm", responses=MAY_WAIT)
async def change_firm_limits(gateway: Parts, origin: Risk, asked: LimitsChange) -> JSONResponse:
    edit = asked.as_edit(gateway.clock.now_ms())
    return done_or_waiting(await gateway.clients.limits.change(origin, FIRM, edit, asked.reason))


@router.patch("/v1/limits/{layer}/{subject}", responses=MAY_WAIT)
async def change_limits(
    gateway: Parts,
    origin: Risk,
    layer: Literal["group", "client"],
    subject: Annotated[Name, Path()],
    asked: LimitsChange,
) -> JSONResponse:
    if layer == "client":
        client_in_view(gateway, origin, subject)
    edit = asked.as_edit(gateway.clock.now_ms())
    return done_or_waiting(await gateway.clients.limits.change(origin, (layer, subject), edit, asked.reason))
