"""What the browser keeps, and the token that ties a form to it."""

import hmac

from starlette.requests import Request
from starlette.responses import Response

ROOT = "/console"
SESSION = "pehra_session"
# Stands in for a session before there is one, so that the sign-in form is protected too.
VISITOR = "pehra_visitor"
DEVICE = "pehra_device"
PROVIDER_FLOW = "pehra_flow"
NOTICE = "pehra_notice"


def keep(request: Request, response: Response, name: str, value: str, seconds: int | None = None) -> None:
    secure = request.scope["scheme"] == "https"
    response.set_cookie(name, value, seconds, path=ROOT, secure=secure, httponly=True, samesite="lax")


def drop(response: Response, name: str) -> None:
    response.delete_cookie(name, ROOT)


def form_token(secret: str) -> str:
    return hmac.digest(secret.encode(), b"console forms", "sha256").hex()
