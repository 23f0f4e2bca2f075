"""The page on which an account's owner logs a key in. It has no script, and loads nothing."""

import secrets
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from starlette.responses import HTMLResponse

from gateway.keys.rows import Key

if TYPE_CHECKING:
    from jinja2 import Template

PRIVATE = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff"}

_CARRIED = "response_type", "client_id", "redirect_uri", "code_challenge", "code_challenge_method", "state"


def consent_page(
    key: Key | None, asked: Mapping[str, str], problem: str = "", status: int = 200
) -> HTMLResponse:
    """With no key, it shows only the problem."""
    nonce, target = secrets.token_urlsafe(16), urlsplit(asked["redirect_uri"] if key else "")
    # Browsers also hold the redirect that follows a form to `form-action`.
    destination = f"{target.scheme}://{target.netloc}" if key else ""
    policy = (
        f"default-src 'none'; style-src 'nonce-{nonce}'; base-uri 'none'; frame-ancestors 'none'; "
        f"form-action 'self' {destination}"
    )
    carried = {name: asked[name] for name in _CARRIED if name in asked}
    page = _template().render(key=key, carried=carried, destination=destination, problem=problem, nonce=nonce)
    return HTMLResponse(
        page, status, PRIVATE | {"Content-Security-Policy": policy.strip(), "X-Frame-Options": "DENY"}
    )


@cache
def _template() -> "Template":
    from jinja2 import Environment, StrictUndefined

    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    return Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True).from_string(source)
