"""The answers that a console route can give: a page, a part of one, a failure, or word that a form has acted."""

import secrets
from collections.abc import Sequence
from typing import Any, get_args

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from gateway.api import access
from gateway.console import assets, cookies, notices, words
from gateway.directory.people import Caller
from gateway.policy.reasons import Reason
from gateway.refusals import HTTP_STATUS, MALFORMED, NOT_FOUND, ROLE_NOT_PERMITTED, UNAVAILABLE, Refused

_GO_TO = "x-go-to"
# The API's own remedies speak of tokens, keys and schemas.
_REMEDIES = {
    MALFORMED.remedy: "",
    NOT_FOUND.remedy: "Check the address, or search for the ID.",
    ROLE_NOT_PERMITTED.remedy: "An admin can give you that role.",
    UNAVAILABLE.remedy: "Try again in a few seconds. The Today page shows what is down.",
}

templates = Environment(
    loader=PackageLoader("gateway.console"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=lambda value: "" if value is None else value,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters.update(words.FILTERS)
templates.globals.update(asset=assets.url_of, new_form_id=lambda: secrets.token_hex(12), link=words.link)


def compile_templates() -> None:
    for name in templates.list_templates():
        templates.get_template(name)


def page(request: Request, template: str, /, **context: Any) -> Response:
    """A template that extends `layout.html`, or a part of a page for a form's `data-target`."""
    scope, gateway = request.scope, request.app.state.gateway
    caller = scope["origin"] and scope["origin"].caller
    is_visit = request.method == "GET" and "x-console" not in request.headers
    notice = notices.left_for(request) if is_visit else None
    shared = {
        "caller": caller,
        "may": lambda permission: _may(caller, permission),
        "path": scope["path"],
        "query": request.query_params,
        "form_token": scope["form_token"],
        "notice": notice,
        "now_ms": gateway.clock.now_ms(),
        "is_demo": gateway.around.seed is not None,
        "live_kills": gateway.console.kills.in_view_of(caller) if caller else [],
    }
    response = HTMLResponse(templates.get_template(template).render(shared | context))
    if notice:
        cookies.drop(response, cookies.NOTICE)
    return response


def done(request: Request, location: str, notice: str, tone: notices.Tone = "good") -> Response:
    """A form has acted. The next page says so, in green only if all that was asked for is done."""
    response = go_to(request, location)
    notices.leave(request, response, location, notices.Notice(tone, notice))
    return response


def go_to(request: Request, location: str) -> Response:
    if "x-console" in request.headers:
        return Response(status_code=204, headers={_GO_TO: location})
    return RedirectResponse(location, 303)


def has_acted(response: Response) -> bool:
    return response.status_code == 303 or _GO_TO in response.headers


def failure(request: Request, reasons: Sequence[Reason], **context: Any) -> Response:
    """For the page's script, only the words, which it puts beside the form and so keeps what was typed."""
    problems = [
        {"message": each.message, "remedy": _REMEDIES.get(each.remedy, each.remedy), "field": each.observed}
        for each in reasons
    ]
    template = "problems.html" if "x-console" in request.headers else "failure.html"
    status = HTTP_STATUS.get(reasons[0].code, 403)
    response = page(
        request, template, problems=problems, status=status, trace_id=request.scope["trace_id"], **context
    )
    response.status_code = status
    return response


def _may(caller: Caller | None, permission: str) -> bool:
    """`permission` names a type in `gateway.api.access`, so a page offers just what its routes would admit."""
    try:
        return bool(caller and get_args(getattr(access, permission))[1].dependency.admit(caller))
    except Refused:
        return False
