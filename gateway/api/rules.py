"""Limits, clients' groups, the algo registry and the firm's own controls."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field

from gateway.api.access import Anyone, Parts, Risk, Staff, StatedReason, client_in_view
from gateway.directory import tables
from gateway.directory.directory import Directory
from gateway.journal.records import Origin
from gateway.policy.firm import PackBroken
from gateway.refusals import MALFORMED, NOT_FOUND, Refused
from gateway.rules.active_policy import keep_sources
from gateway.rules.algos import Algo, Name
from gateway.rules.limits import DEFAULTS, FIRM_ONLY, Layer, Limits
from gateway.rules.registrar import Values
from gateway.sir.types import AlgoId, Closed
from gateway.wiring import Gateway
from ratelimit.window import Venue

router = APIRouter(tags=["rules"])


class LimitsChange(Closed):
    limits: Annotated[
        Limits, Field(description="Those left out stay as they are. Null removes one from this layer.")
    ]
    reason: StatedReason


class LimitInForce(BaseModel):
    value: Any
    set_by: Annotated[
        str | None, Field(description="client, group, firm or default. Null if no one has set it.")
    ]


class ClientChange(Closed):
    group: Name | None = None
    pan: (
        Annotated[
            str, Field(pattern=r"^[A-Za-z]{5}[0-9]{4}[A-Za-z]$", description="Kept only as a keyed hash.")
        ]
        | None
    ) = None
    reason: StatedReason


class AlgoChange(Algo):
    reason: StatedReason


class FirmControls(Closed):
    sources: Annotated[
        dict[str, str], Field(description="Each Rego file's text by its name. Empty removes them all.")
    ]
    reason: StatedReason


@router.get("/v1/limits")
async def list_limits(gateway: Parts, _: Staff) -> dict[str, Any]:
    """What each layer sets, and who is in each group."""
    layers = [
        {"layer": layer, "subject": subject or None, "limits": limits.stored()}
        for (layer, subject), limits in sorted(gateway.directory.limit_layers.items())
    ]
    groups: dict[str, list[str]] = {}
    for client in sorted(gateway.directory.clients.values(), key=lambda each: each.id):
        if client.limit_group:
            groups.setdefault(client.limit_group, []).append(client.id)
    return {"defaults": DEFAULTS.stored(), "items": layers, "groups": groups}


@router.get("/v1/clients/{client_id}/limits")
async def limits_in_force(gateway: Parts, origin: Anyone, client_id: str) -> dict[str, LimitInForce]:
    directory = gateway.directory
    layers = [("default", DEFAULTS), *directory.layers_of(client_in_view(gateway, origin, client_id))]
    set_by = {name: layer for layer, limits in layers for name in limits.stored()}
    values = directory.limits_of(client_id).model_dump(mode="json")
    hidden = FIRM_ONLY if origin.caller.role == "agent" else ()
    return {
        name: LimitInForce(value=value, set_by=set_by.get(name))
        for name, value in values.items()
        if name not in hidden
    }


@router.patch("/v1/limits/firm")
async def change_firm_limits(gateway: Parts, origin: Risk, asked: LimitsChange) -> Values:
    return await _change_limits(gateway, origin, "firm", "", asked)


@router.patch("/v1/limits/{layer}/{subject}")
async def change_limits(
    gateway: Parts,
    origin: Risk,
    layer: Literal["group", "client"],
    subject: Annotated[Name, Path()],
    asked: LimitsChange,
) -> Values:
    if layer == "client":
        client_in_view(gateway, origin, subject)
    if misplaced := sorted(FIRM_ONLY & asked.limits.stored().keys()):
        raise Refused(
            MALFORMED.because(f"`{misplaced[0]}` can be set only for the firm.", f"limits.{misplaced[0]}")
        )
    return await _change_limits(gateway, origin, layer, subject, asked)


@router.patch("/v1/clients/{client_id}")
async def change_client(gateway: Parts, origin: Risk, client_id: str, asked: ClientChange) -> dict[str, Any]:
    """Accounts with one PAN are kept from trading against each other. Null clears a field."""
    key = {"id": client_in_view(gateway, origin, client_id)}
    if asked.group and ("group", asked.group) not in gateway.directory.limit_layers:
        raise Refused(
            MALFORMED.because("`group` should be a group that has limits. Set those first.", "group")
        )
    pan_hash = gateway.vault.derive(f"PAN {asked.pan.upper()}").hex() if asked.pan else None
    given = {"group": ("limit_group", asked.group), "pan": ("pan_hash", pan_hash)}
    changed = dict(given[name] for name in asked.model_fields_set & given.keys())
    row = await gateway.registrar.change_row(
        "client_changed", origin, asked.reason, tables.clients, key, lambda row: row and row | changed
    )
    return {
        "client_id": client_id,
        "group": row and row["limit_group"],
        "has_pan": bool(row and row["pan_hash"]),
    }


@router.get("/v1/algos")
async def list_algos(gateway: Parts, _: Staff) -> dict[str, Any]:
    registered = sorted(gateway.directory.algos.items())
    items = [
        {"exchange": venue, "algo_id": algo_id, **algo.model_dump()} for (venue, algo_id), algo in registered
    ]
    return {"generic_ids": gateway.settings.generic_algo_ids, "items": items}


@router.put("/v1/algos/{exchange}/{algo_id}")
async def register_algo(
    gateway: Parts, origin: Risk, exchange: Venue, algo_id: Annotated[AlgoId, Path()], asked: AlgoChange
) -> Values:
    """An ID belongs to one exchange, and NSE's covers NFO and CDS too."""
    if algo_id == gateway.settings.generic_algo_ids.get(exchange):
        raise Refused(MALFORMED.because("That is the generic ID, which is never registered.", "algo_id"))
    if strangers := [name for name in asked.clients if name not in gateway.directory.clients]:
        raise Refused(MALFORMED.because(f"`clients` names {strangers[0]}, which is not a client.", "clients"))
    entry = asked.model_dump(mode="json", exclude={"reason"})
    key = {"venue": exchange, "algo_id": algo_id}
    await gateway.registrar.change_row(
        "algo_changed", origin, asked.reason, tables.algos, key, lambda _: {"entry": entry}
    )
    return {"exchange": exchange, "algo_id": algo_id, **entry}


@router.delete("/v1/algos/{exchange}/{algo_id}")
async def withdraw_algo(
    gateway: Parts, origin: Risk, exchange: Venue, algo_id: str, reason: Annotated[StatedReason, Query()]
) -> dict[str, bool]:
    """Its resting orders stay, and can still be cancelled. A kill on the algo cancels them."""
    if (exchange, algo_id) not in gateway.directory.algos:
        raise Refused(NOT_FOUND.because("No algo has this ID on this exchange."))
    key = {"venue": exchange, "algo_id": algo_id}
    await gateway.registrar.change_row("algo_changed", origin, reason, tables.algos, key, lambda _: None)
    return {"withdrawn": True}


@router.get("/v1/policy")
async def read_policy(gateway: Parts, _: Staff) -> dict[str, Any]:
    pack = gateway.policy.pack
    controls = [{"name": each.name, "code": each.code, "title": each.title} for each in pack.controls]
    return {
        "revision": pack.revision,
        "controls": controls,
        "firm_files": sorted(gateway.directory.firm_sources),
    }


@router.post("/v1/policy")
async def activate_policy(gateway: Parts, origin: Risk, asked: FirmControls) -> dict[str, Any]:
    """Replace the firm's own controls. They are checked and tested first, and a broken set changes nothing."""
    try:
        pack = (await gateway.policy.compiler.check(asked.sources)).pack
    except PackBroken as error:
        raise Refused(MALFORMED.because(str(error), "sources")) from None
    await gateway.registrar.database.run(lambda connection: keep_sources(connection, pack))
    chosen = {"revision": pack.revision, "sources": asked.sources}
    await gateway.registrar.change_row(
        "policy_changed", origin, asked.reason, tables.firm_policy, {"slot": "active"}, lambda _: chosen
    )
    await gateway.policy.maintain()
    return await read_policy(gateway, origin)


async def _change_limits(
    gateway: Gateway, origin: Origin, layer: Layer, subject: str, asked: LimitsChange
) -> Values:
    def edit(row: Values | None) -> Values | None:
        kept = {
            name: value
            for name, value in (row["limits"] if row else {}).items()
            if name not in asked.limits.model_fields_set
        }
        return {"limits": kept | asked.limits.stored()}

    key = {"layer": layer, "subject": subject}
    row = await gateway.registrar.change_row("limits_changed", origin, asked.reason, tables.limits, key, edit)
    return {**(row or {}), "notes": list(_binding_no_one(gateway.directory, layer, subject, asked.limits))}


def _binding_no_one(directory: Directory, layer: Layer, subject: str, limits: Limits) -> Iterator[str]:
    """A misspelt name is not refused, since it may be one that is still to come."""
    if layer == "group" and all(each.limit_group != subject for each in directory.clients.values()):
        yield f"No client is in the group {subject} yet."
    if strangers := [name for name in limits.restricted or () if not directory.instruments.knows(name)]:
        yield f"No loaded instrument is named {', '.join(strangers[:10])}. Check the spelling."
