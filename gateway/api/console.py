"""The way from the shell into the console."""

from fastapi import APIRouter, Request, Response

from gateway.api.access import Parts, Person
from gateway.api.exchange import bearer_token_in
from gateway.refusals import ROLE_NOT_PERMITTED, Refused

router = APIRouter(tags=["people"])


@router.post("/v1/console-links", status_code=201)
async def make_console_link(
    request: Request, response: Response, gateway: Parts, origin: Person
) -> dict[str, str]:
    """A path that opens the console as the caller. It works once, and for two minutes."""
    if not origin.caller.person:
        raise Refused(
            ROLE_NOT_PERMITTED.because("The console is for people who have signed in, and not for keys.")
        )
    response.headers["Cache-Control"] = "no-store"
    token = bearer_token_in(request.headers["authorization"].encode("latin-1"))
    return {"path": await gateway.console.links.make(origin.caller.key_id, token)}
