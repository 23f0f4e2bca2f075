"""What every page draws on."""

from fastapi import Request, Response

from gateway.api.access import Open, PersonInOutage
from gateway.console import assets
from gateway.console.cookies import ROOT
from gateway.console.forms import pages_under
from gateway.console.pages import go_to, page
from gateway.console.words import link
from gateway.refusals import NOT_FOUND, Refused

router = pages_under()


@router.get("")
@router.get("/")
async def start(request: Request, origin: PersonInOutage) -> Response:
    own = origin.caller.client_id
    return go_to(request, link("clients", own) if own else f"{ROOT}/today")


@router.get("/pulse")
async def pulse(request: Request, _: PersonInOutage) -> Response:
    """For a page on which only the banner is live."""
    return page(request, "banner.html")


@router.get("/static/{name}")
async def read_asset(_: Open, name: str) -> Response:
    if name not in assets.MEDIA_TYPES:
        raise Refused(NOT_FOUND.because("There is no such file."))
    lasting = {"Cache-Control": "public, max-age=31536000, immutable"}
    return Response(assets.content_of(name), headers=lasting, media_type=assets.MEDIA_TYPES[name])
