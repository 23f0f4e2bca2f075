"""Pages whose filters are in the address. One that cannot be answered still shows what was typed."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import Response

from gateway.console.pages import page
from gateway.errors import Unavailable
from gateway.refusals import HTTP_STATUS, Refused, unavailable
from gateway.strict_json import reasons_for

Typed = dict[str, str]
Context = Mapping[str, Any]


def typed_in(request: Request) -> Typed:
    return {name: value.strip() for name, value in request.query_params.items() if value.strip()}


async def filtered_page(
    request: Request,
    template: str,
    typed: Typed,
    look: Callable[[], Awaitable[Context | Response]],
    **context: Any,
) -> Response:
    """The template gets `typed` and `faults`, and unless there are any, what `look` gives."""
    try:
        found = await look()
    except ValidationError as error:
        faults = reasons_for(error.errors())
    except Refused as refusal:
        faults = list(refusal.reasons)
    except Unavailable as trouble:
        faults = [unavailable(trouble)]
    else:
        if isinstance(found, Response):
            return found
        return page(request, template, typed=typed, faults=[], **context, **found)
    response = page(request, template, typed=typed, faults=faults, **context)
    response.status_code = HTTP_STATUS.get(faults[0].code, 403)
    return response
