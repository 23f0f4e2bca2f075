"""The limits of the firm, a group or a client. A blank field is not sent, so it can undo nobody's change."""

import re
from typing import Annotated, Any

from fastapi import Form, Query, Request, Response
from pydantic import ConfigDict, Field

from gateway.api.access import (
    ClosedQuery,
    Parts,
    Person,
    Risk,
    Staff,
    StatedReason,
    body_up_to,
    client_in_view,
)
from gateway.api.limits import LimitsChange
from gateway.api.sign_offs import SignOffId
from gateway.console.forms import ConsoleForm, pages_under
from gateway.console.pages import done, page
from gateway.console.words import link
from gateway.directory.directory import Directory
from gateway.journal.records import Origin
from gateway.reference.files.cells import BadValue
from gateway.refusals import MALFORMED, Refused
from gateway.rules.algos import Name
from gateway.rules.layer_view import LimitHere, limits_at
from gateway.rules.layers import FIRM, LayerKey
from gateway.rules.limit_words import SECTIONS, TERMS, limit_in_words, read_limit
from gateway.wiring import Gateway

router = pages_under()

_RESTRICTED = "restricted"


class Outcome(ClosedQuery):
    """Of a change that was just made. It only chooses what to point out: the figures are read afresh."""

    changed: str = ""
    sign_off: SignOffId | None = None


class SharedLayer(Outcome):
    group: Name | None = None


class LimitsForm(ConsoleForm):
    """The other fields are new values, each under its limit's name."""

    model_config = ConfigDict(extra="allow")

    restrict: str = ""
    unrestrict: str = ""
    remove: list[str] = Field([])
    end_temporary: list[str] = Field([])
    until: str = ""
    reason: StatedReason


@router.get("/limits")
async def show_shared_layer(
    request: Request, gateway: Parts, origin: Staff, query: Annotated[SharedLayer, Query()]
) -> Response:
    return await _show(request, gateway, origin, ("group", query.group) if query.group else FIRM, query)


@router.post("/limits", openapi_extra=body_up_to(1 << 18))
async def change_shared_layer(
    request: Request,
    gateway: Parts,
    origin: Risk,
    form: Annotated[LimitsForm, Form()],
    group: Annotated[Name | None, Query()] = None,
) -> Response:
    return await _change(request, gateway, origin, ("group", group) if group else FIRM, form)


@router.get("/clients/{client_id}/limits")
async def show_client_layer(
    request: Request, gateway: Parts, origin: Person, client_id: str, query: Annotated[Outcome, Query()]
) -> Response:
    return await _show(
        request, gateway, origin, ("client", client_in_view(gateway, origin, client_id)), query
    )


@router.post("/clients/{client_id}/limits")
async def change_client_layer(
    request: Request, gateway: Parts, origin: Risk, client_id: str, form: Annotated[LimitsForm, Form()]
) -> Response:
    return await _change(
        request, gateway, origin, ("client", client_in_view(gateway, origin, client_id)), form
    )


def groups_in(directory: Directory) -> list[str]:
    return sorted(name for layer, name in directory.limit_layers.stored if layer == "group")


def _address(key: LayerKey, **query: object) -> str:
    return (
        link("clients", key[1], "limits", **query)
        if key[0] == "client"
        else link("limits", group=key[1], **query)
    )


async def _show(
    request: Request, gateway: Gateway, origin: Origin, key: LayerKey, outcome: Outcome
) -> Response:
    directory, sees_firm = gateway.directory, origin.caller.client_id is None
    limits = limits_at(directory, key, gateway.clock.now_ms())
    clients = directory.clients.values() if key[0] == "group" else ()
    return page(
        request,
        "clients/limits.html",
        key=key,
        limits=limits,
        changed=[name for name in limits if name in outcome.changed.split(",")],
        sign_off=await gateway.clients.sign_offs.read(outcome.sign_off)
        if outcome.sign_off and sees_firm
        else None,
        groups=[] if key[0] == "client" else groups_in(directory),
        members=sum(each.limit_group == key[1] for each in clients),
        single_user=directory.single_user,
        sections=SECTIONS,
        terms=TERMS,
        in_words=limit_in_words,
        address=_address,
    )


async def _change(
    request: Request, gateway: Gateway, origin: Origin, key: LayerKey, form: LimitsForm
) -> Response:
    values = _values_in(form)
    if form.restrict or form.unrestrict:
        await gateway.directory.refresh()
        values[_RESTRICTED] = _names_after(
            form, limits_at(gateway.directory, key, gateway.clock.now_ms())[_RESTRICTED]
        )
    if not values and not form.end_temporary:
        raise Refused(MALFORMED.because("Nothing was changed. Give at least one limit a new value."))
    until = form.until.strip()
    ending = {"duration" if re.fullmatch(r"\d+[smhd]", until) else "until": until} if until else {}
    asked = LimitsChange.model_validate(
        {"limits": values, "end_temporary": form.end_temporary, "reason": form.reason, **ending}
    )
    answer = await gateway.clients.limits.change(
        origin, key, asked.as_edit(gateway.clock.now_ms()), form.reason
    )
    if sign_off := answer.get("sign_off"):
        changed = [each["what"] for each in answer["applied"]]
        headline = (
            "Part of the change is in force. The rest waits"
            if changed
            else "The change is not in force. It waits"
        )
        headline += " for a second person."
    else:
        changed, headline = [*values, *form.end_temporary], "The change is in force."
    where = _address(key, changed=",".join(changed), sign_off=sign_off and sign_off["id"])
    return done(request, where, " ".join([headline, *answer["notes"]]), "wait" if sign_off else "good")


def _values_in(form: LimitsForm) -> dict[str, Any]:
    values: dict[str, Any] = dict.fromkeys(form.remove)
    faults = []
    for name, given in (form.model_extra or {}).items():
        if name not in TERMS or name == _RESTRICTED or not isinstance(given, str):
            raise Refused(
                MALFORMED.because("The form has a field that is not one limit. Load the page again.")
            )
        try:
            if typed := given.strip():
                if name in values:
                    raise BadValue("has both a new value and a tick to remove it")
                values[name] = read_limit(name, typed)
        except BadValue as fault:
            faults.append(MALFORMED.because(f"{TERMS[name].label}: {fault}.", name))
    if faults:
        raise Refused(*faults)
    return values


def _names_after(form: LimitsForm, here: LimitHere) -> list[str]:
    """Worked out from the list as it is now, and not as the page showed it."""
    names = set((here.temporary.value if here.temporary and form.until.strip() else here.permanent) or ())
    added, dropped = (set(re.findall(r"[^,;\s]+", each.upper())) for each in (form.restrict, form.unrestrict))
    if absent := sorted(dropped - names):
        message = f"{absent[0][:64]} is not on this layer's own list, or is on it only for a time."
        raise Refused(MALFORMED.because(message, "unrestrict"))
    return sorted(names - dropped | added)
