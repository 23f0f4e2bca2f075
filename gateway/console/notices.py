"""What a form did, carried to the next page in a cookie that only that page, in that session, will show."""

import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import Literal, NamedTuple
from urllib.parse import unquote, urlsplit

from starlette.requests import Request
from starlette.responses import Response

from gateway.console import cookies

LIFE_SECONDS = 30
# In any script, this many fit in a cookie.
LENGTH_MAX = 700

Tone = Literal["good", "warn", "wait"]


class Notice(NamedTuple):
    tone: str
    words: str


def leave(request: Request, response: Response, location: str, notice: Notice) -> None:
    words = notice.words[:LENGTH_MAX] + "\N{HORIZONTAL ELLIPSIS}" * (len(notice.words) > LENGTH_MAX)
    content = urlsafe_b64encode(f"{notice.tone} {words}".encode(errors="replace")).decode()
    seal = _seal(request, unquote(urlsplit(location).path), content)
    cookies.keep(request, response, cookies.NOTICE, f"{seal}.{content}", LIFE_SECONDS)


def left_for(request: Request) -> Notice | None:
    seal, _, content = request.cookies.get(cookies.NOTICE, "").partition(".")
    if not hmac.compare_digest(seal.encode(), _seal(request, request.scope["path"], content).encode()):
        return None
    return Notice(*urlsafe_b64decode(content).decode().split(" ", 1))


def _seal(request: Request, path: str, content: str) -> str:
    """A neighbouring site can set a cookie, but cannot know the form token."""
    return hmac.digest(request.scope["form_token"].encode(), f"{path} {content}".encode(), "sha256").hex()
