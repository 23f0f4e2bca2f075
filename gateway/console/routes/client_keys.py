"""A client's keys: revoking one, and setting its mandate."""

import re
from typing import Annotated, Any, NamedTuple, get_args

import msgspec
from fastapi import Form, Request, Response
from pydantic import Field

from brokers.model import Exchange
from gateway.api.access import OwnerOrManager, Parts, StatedReason, client_in_view
from gateway.console.forms import ConsoleForm, Reasoned, pages_under
from gateway.console.pages import done, page
from gateway.console.words import link
from gateway.ids import digest_of
from gateway.journal.records import Origin
from gateway.keys.views import KeyView
from gateway.mandates.mandate import Mandate
from gateway.refusals import CONFLICT, NOT_FOUND, Refused
from gateway.wiring import Gateway

KEYS_READ_MAX = 5_000
ENDED_KEYS_SHOWN_MAX = 5

router = pages_under("/clients/{client_id}/keys/{key_id}")


class ShownKey(NamedTuple):
    view: KeyView
    # Empty if there is none, and None if what is stored cannot be read.
    mandate: dict[str, Any] | None

    @property
    def edition(self) -> str:
        return digest_of(msgspec.json.encode(self.mandate))


class MandateForm(ConsoleForm):
    exchanges: list[str] = Field([])
    products: list[str] = Field([])
    sides: list[str] = Field([])
    symbols: str = ""
    underlyings: str = ""
    hours: str = ""
    order_value: str = ""
    order_quantity: int | None = None
    daily_budget: str = ""
    confirm: bool = False
    refuse_duplicates: bool = False
    # Of the mandate that was shown. A save replaces the whole of it.
    edition: str
    reason: StatedReason

    def as_mandate(self) -> Mandate:
        given = self.model_dump(exclude={"edition", "reason"}, exclude_defaults=True)
        # Text with no name in it becomes an empty list, which is refused and not taken to mean "any".
        lists = {"symbols", "underlyings", "hours"} & given.keys()
        return Mandate.model_validate(given | {name: re.findall(r"[^,;\s]+", given[name]) for name in lists})


def keys_of(gateway: Gateway, origin: Origin, client_id: str) -> list[ShownKey]:
    """Those that work, and then the few that were issued last among the rest."""
    views = gateway.keys.issuer.page(origin, client_id, "", KEYS_READ_MAX).items
    ended = [each for each in reversed(views) if each.state != "active"][:ENDED_KEYS_SHOWN_MAX]
    return [_shown(gateway, each) for each in (*(each for each in views if each.state == "active"), *ended)]


@router.get("")
async def show_key(
    request: Request, gateway: Parts, origin: OwnerOrManager, client_id: str, key_id: str
) -> Response:
    key = _find(gateway, origin, client_id, key_id)
    return page(request, "clients/key.html", key=key, exchanges=get_args(Exchange))


@router.post("/revoke")
async def revoke(
    request: Request,
    gateway: Parts,
    origin: OwnerOrManager,
    client_id: str,
    key_id: str,
    form: Annotated[Reasoned, Form()],
) -> Response:
    await gateway.keys.revoker.revoke(origin, _find(gateway, origin, client_id, key_id).view.id, form.reason)
    return done(request, link("clients", client_id), "The key is revoked. Its working orders stay.")


@router.post("/mandate")
async def set_mandate(
    request: Request,
    gateway: Parts,
    origin: OwnerOrManager,
    client_id: str,
    key_id: str,
    form: Annotated[MandateForm, Form()],
) -> Response:
    await gateway.directory.refresh()
    if _find(gateway, origin, client_id, key_id).edition != form.edition:
        message = (
            "Someone has changed this mandate since you opened it, so nothing was saved. Load the page again."
        )
        raise Refused(CONFLICT.because(message))
    now = await gateway.approvals.mandates.change(origin, key_id, form.as_mandate(), form.reason)
    notice = (
        "The mandate is in force."
        if now.mandate
        else "The key has no mandate. Only the client's limits bind it."
    )
    return done(request, link("clients", client_id), notice)


def _find(gateway: Gateway, origin: Origin, client_id: str, key_id: str) -> ShownKey:
    view = gateway.keys.issuer.show(origin, key_id)
    if view.client_id != client_in_view(gateway, origin, client_id):
        raise Refused(NOT_FOUND.because("This client has no key with this ID."))
    return _shown(gateway, view)


def _shown(gateway: Gateway, view: KeyView) -> ShownKey:
    key = gateway.approvals.mandates.mandates.key(view.id)
    if key is None or key.terms is None:
        return ShownKey(view, {})
    return ShownKey(view, key.terms.mandate.stored() if key.terms.mandate else None)
