"""Engaging, following and lifting kills. All but lifting work while the database is down."""

import heapq
from contextlib import suppress
from typing import Annotated

from fastapi import Form, Query, Request, Response

from gateway.api import kills
from gateway.api.access import Parts, Risk, RiskInOutage, StaffInOutage
from gateway.console.forms import ConsoleForm, Reasoned, pages_under
from gateway.console.pages import done, page
from gateway.console.words import link
from gateway.errors import Unavailable
from gateway.wiring import Gateway
from killswitch.switch import Kill, Mode, ScopeName

LIFTED_SHOWN = 20

router = pages_under("/kills")


class KillChoice(ConsoleForm):
    scope: ScopeName = "global"
    target: kills.Target = None
    mode: Mode = "freeze"
    cancel_exits: bool = False


class KillForm(KillChoice, Reasoned):
    pass


@router.get("")
async def list_kills(request: Request, gateway: Parts, _: StaffInOutage) -> Response:
    await _catch_up(gateway)
    lifted = heapq.nlargest(LIFTED_SHOWN, gateway.directory.lifted_kills)
    return page(
        request,
        "kills/list.html",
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
    outlook, _ = await gateway.console.kills.preview(kill)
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
    # One that names the API's fields means nothing here.
    cautions = [*passed, *(each for each in engaged.warnings if "`" not in each)]
    notice = " ".join(["The kill is on.", *cautions])
    return done(request, link("kills", engaged.id), notice, "warn" if cautions else "good")


@router.get("/{kill_id}")
async def follow(request: Request, gateway: Parts, origin: StaffInOutage, kill_id: str) -> Response:
    await _catch_up(gateway)
    if kill := gateway.switchboard.board.engaged.get(kill_id):
        progress, at_ms = await gateway.console.kills.follow(kill)
        view = kills.KillView.of(kill, engaged=True)
        return page(request, "kills/progress.html", kill=view, progress=progress, at_ms=at_ms)
    ended = await kills.read_progress(gateway, origin, kill_id)
    return page(request, "kills/progress.html", kill=ended, progress=ended.progress, at_ms=None)


@router.post("/{kill_id}/lift")
async def lift(
    request: Request, gateway: Parts, origin: Risk, kill_id: str, asked: Annotated[Reasoned, Form()]
) -> Response:
    answer = await gateway.clients.lifting.lift(origin, kill_id, asked.reason)
    if isinstance(answer, Kill):
        return done(request, link("kills", kill_id), "The kill is lifted.")
    waiting = link("queues", "sign-offs", answer["sign_off"]["id"])
    return done(request, waiting, "The kill stays on until a second person signs this off.", "wait")


async def _catch_up(gateway: Gateway) -> None:
    """With what another process did a moment ago."""
    with suppress(Unavailable):
        await gateway.switchboard.kill_log.add()
