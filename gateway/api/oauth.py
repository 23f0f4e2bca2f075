"""OAuth 2's authorization code flow, with PKCE. A key's ID and secret are the client's."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from gateway.api.access import Open, Parts
from gateway.keys.oauth import metadata

router = APIRouter()


def _form(*names: str) -> dict[str, Any]:
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in names}}
    return {
        "requestBody": {
            "required": True,
            "content": {"application/x-www-form-urlencoded": {"schema": schema}},
        }
    }


_REQUEST = "response_type", "client_id", "redirect_uri", "code_challenge", "code_challenge_method", "state"
_QUERY = {"parameters": [{"name": name, "in": "query", "schema": {"type": "string"}} for name in _REQUEST]}
_CONSENT = _form(*_REQUEST, "name", "password", "code", "device_token", "refuse")
_CLAIM = _form("grant_type", "code", "code_verifier", "redirect_uri", "client_id", "client_secret")


@router.get("/.well-known/oauth-authorization-server")
async def describe_oauth(request: Request, _: Open) -> dict[str, Any]:
    return metadata(str(request.base_url).rstrip("/"))


@router.get("/oauth/authorize", response_class=HTMLResponse, openapi_extra=_QUERY)
async def ask_consent(gateway: Parts, request: Request, _: Open) -> Response:
    """The page on which the account's owner logs a key in."""
    return gateway.keys.oauth.ask(request.scope["query_string"])


@router.post("/oauth/authorize", openapi_extra=_CONSENT)
async def give_consent(gateway: Parts, request: Request, visitor: Open) -> Response:
    """Redirects with the code. With no `redirect_uri`, the code is in a JSON answer."""
    return await gateway.keys.oauth.consent(request, gateway.staff.sign_in, *visitor)


@router.post("/oauth/token", openapi_extra=_CLAIM)
async def exchange_code(gateway: Parts, request: Request, visitor: Open) -> Response:
    """Gives the day's token. There is no refresh token."""
    return await gateway.keys.oauth.exchange(await request.body(), request.headers, visitor.address)
