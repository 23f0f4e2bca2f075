"""How a group of pages takes forms."""

from fastapi import APIRouter
from pydantic import Field

from gateway.api.access import ClosedQuery, StatedReason
from gateway.console.cookies import ROOT
from gateway.console.once import ActsOnce


class ConsoleForm(ClosedQuery):
    """Take a subclass as `Annotated[..., Form()]`. The door has checked these two already."""

    form_token: str = Field("", exclude=True, repr=False)
    form_id: str = Field("", exclude=True)


class Reasoned(ConsoleForm):
    reason: StatedReason


def pages_under(path: str = "") -> APIRouter:
    return APIRouter(prefix=ROOT + path, route_class=ActsOnce)
