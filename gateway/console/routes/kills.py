"""Engaging, following and lifting kills. All but lifting work while the database is down."""

from typing import Annotated

from fastapi import Form, Query, Request, Response

from gateway.api import kills
from gateway.api.access import Parts, Risk, RiskInOutage, StaffInOutage
from gateway.console.forms import ConsoleForm, Reasoned, pages_under
from gateway.console.pages import done, page
from gateway.console.words import link
from killswitch.switch import Kill, Mode, ScopeName

router = pages_under("/kills")


class KillChoice(ConsoleForm):
    scope: ScopeName = "global"
    target: kills.Target = None
    mode: Mode = "freeze"
    cancel_exits: bool = False


class KillForm(KillChoice, Reasoned):
    pass


@router.get("")
async def list_kills(request: Request, gateway: Parts, origin: StaffInOutage) -> Response:
    engaged = (await kills.list_engaged(gateway, origin))["items"]
    lifted = sorted(gateway.directory.lifted_kills, reverse=True)[:20]
    return page(
        request,
        "kills/list.html",
        engaged=engaged,
        lifted=[gateway.directory.stored_kills[each] for each in lifted],
    )


@router.get("/new")
async def ask(request: Request, _: RiskInOutage, choice: Annotated[KillChoice, Query()]) -> Response:
    return page(request, "kills/new.html", choice=choice)


@router.get("/preview")
async def preview(
    request: Request, gateway: Parts, origin: RiskInOutage, choice: Annotated[KillChoice, Query()]
) -> Response:
    kill, warnings = kills.kill_for(
        gateway, origin, kills.KillRequest(**choice.model_dump(), reason="A preview.")
    )
    outlook = await gateway.console.kills.preview(kill)
    return page(request, "kills/preview.html", kill=kill, warnings=warnings, outlook=outlook)


@router.post("")
async def engage(
    request: Request, gateway: Parts, origin: RiskInOutage, asked: Annotated[KillForm, Form()]
) -> Response:
    engaged = await kills.engage(gateway, origin, kills.KillRequest(**asked.model_dump()))
    passed = (
        [f"Requests already on their way to the broker: {len(engaged.in_flight)}."]
        if engaged.in_flight
        else []
    )
    return done(request, link("kills", engaged.id), " ".join(["The kill is on.", *passed, *engaged.warnings]))


@router.get("/{kill_id}")
async def follow(request: Request, gateway: Parts, origin: StaffInOutage, kill_id: str) -> Response:
    return page(request, "kills/progress.html", kill=await kills.read_progress(gateway, origin, kill_id))


@router.post("/{kill_id}/lift")
async def lift(
    request: Request, gateway: Parts, origin: Risk, kill_id: str, asked: Annotated[Reasoned, Form()]
) -> Response:
    answer = await gateway.clients.lifting.lift(origin, kill_id, asked.reason)
    if isinstance(answer, Kill):
        return done(request, link("kills", kill_id), "The kill is lifted.")
    waiting = link("queues", "sign-offs", answer["sign_off"]["id"])
    return done(request, waiting, "The kill stays on until a second person signs this off.")
