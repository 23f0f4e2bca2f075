"""Who may call a route. Each route's signature says so with one of these types."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, StringConstraints, model_validator

from gateway.directory.people import Role
from gateway.journal.records import Origin
from gateway.refusals import MALFORMED, NOT_FOUND, ROLE_NOT_PERMITTED, Refused
from gateway.wiring import Gateway

# The front has checked the token already. This puts the scheme into OpenAPI.
_BEARER = HTTPBearer(auto_error=False)


class ClosedQuery(BaseModel):
    """A misspelt filter is refused, since ignoring it would give a wrong answer."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _empty_is_absent(cls, given: dict[str, object]) -> dict[str, object]:
        return {name: value for name, value in given.items() if value != ""}


async def _gateway(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


def _holding(
    *roles: Role, bound: bool = False, even_if_stale: bool = False
) -> Callable[..., Awaitable[Origin]]:
    async def origin_of(request: Request, _: Annotated[object, Depends(_BEARER)]) -> Origin:
        origin: Origin = request.scope["origin"]
        if origin.caller.role not in roles:
            message = f"This needs the role {' or '.join(roles)}."
            raise Refused(ROLE_NOT_PERMITTED.because(message, origin.caller.role))
        if origin.caller.client_id and not bound:
            raise Refused(
                ROLE_NOT_PERMITTED.because("This needs a view of the whole firm.", origin.caller.role)
            )
        if not even_if_stale:
            (await _gateway(request)).directory.require_fresh()
        return origin

    return origin_of


Parts = Annotated[Gateway, Depends(_gateway)]
_STAFF: tuple[Role, ...] = ("viewer", "compliance", "risk", "admin")
# These admit callers who are bound to one client, so their routes must use `client_in_view`.
Anyone = Annotated[Origin, Depends(_holding("agent", "trader", *_STAFF, bound=True))]
Person = Annotated[Origin, Depends(_holding("trader", *_STAFF, bound=True))]
Agent = Annotated[Origin, Depends(_holding("agent", bound=True))]
OwnerOrRisk = Annotated[Origin, Depends(_holding("trader", "risk", bound=True))]
OwnerOrManager = Annotated[Origin, Depends(_holding("trader", "risk", "admin", bound=True))]
# These see the whole firm.
Staff = Annotated[Origin, Depends(_holding(*_STAFF))]
Auditor = Annotated[Origin, Depends(_holding("compliance", "risk", "admin"))]
Manager = Annotated[Origin, Depends(_holding("risk", "admin"))]
Risk = Annotated[Origin, Depends(_holding("risk"))]
Admin = Annotated[Origin, Depends(_holding("admin"))]
# Stopping trade must not wait for the database, so these go by the keys as last read.
StaffInOutage = Annotated[Origin, Depends(_holding(*_STAFF, even_if_stale=True))]
RiskInOutage = Annotated[Origin, Depends(_holding("risk", even_if_stale=True))]

StatedReason = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1_000, pattern=r"^[^\x00]*$")
]


def client_in_view(gateway: Gateway, origin: Origin, asked: str | None) -> str:
    """An agent sees its own client, and staff name one."""
    own = origin.caller.client_id
    client_id = asked or own
    if client_id is None:
        raise Refused(MALFORMED.because("`client_id` is required with a staff token.", "client_id"))
    if own not in (None, client_id) or client_id not in gateway.directory.clients:
        raise Refused(NOT_FOUND.because("No client that this token may see has this ID.", "client_id"))
    return client_id
