"""The second person's page."""

from typing import Annotated

from fastapi import Form, Query, Request, Response

from gateway.api.access import Manager, Parts, Risk, Staff
from gateway.api.sign_offs import SignOffId
from gateway.console.forms import Reasoned, pages_under
from gateway.console.pages import done, page
from gateway.console.words import link

EFFECTS_ON_A_PAGE = 100

router = pages_under("/queues/sign-offs")

Ruling = Annotated[Reasoned, Form()]


@router.get("/{sign_off_id}")
async def show(
    request: Request,
    gateway: Parts,
    _: Staff,
    sign_off_id: SignOffId,
    offset: Annotated[int, Query(ge=0, le=1_000_000)] = 0,
) -> Response:
    sign_off = await gateway.clients.sign_offs.read(sign_off_id, offset, EFFECTS_ON_A_PAGE)
    return page(request, "queues/sign_off.html", sign_off=sign_off, offset=offset, size=EFFECTS_ON_A_PAGE)


@router.post("/{sign_off_id}/approve")
async def approve(
    request: Request, gateway: Parts, origin: Risk, sign_off_id: SignOffId, asked: Ruling
) -> Response:
    await gateway.clients.sign_offs.approve(origin, sign_off_id, asked.reason)
    return done(request, link("queues", "sign-offs", sign_off_id), "Signed off. The change is in force.")


@router.post("/{sign_off_id}/refuse")
async def refuse(
    request: Request, gateway: Parts, origin: Risk, sign_off_id: SignOffId, asked: Ruling
) -> Response:
    await gateway.clients.sign_offs.refuse(origin, sign_off_id, asked.reason)
    return done(request, link("queues"), "The change is refused.")


@router.post("/{sign_off_id}/withdraw")
async def withdraw(
    request: Request, gateway: Parts, origin: Manager, sign_off_id: SignOffId, asked: Ruling
) -> Response:
    await gateway.clients.sign_offs.withdraw(origin, sign_off_id, asked.reason)
    return done(request, link("queues"), "The change is withdrawn.")
