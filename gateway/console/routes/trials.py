"""Replay, what-if and the shadow."""

from typing import Annotated, Any

from fastapi import Form, Query, Request, Response
from pydantic import Field

from audit.query import Filter
from gateway.api.access import Auditor, ClosedQuery, Parts, Staff, StatedReason, client_in_view
from gateway.api.replay import ReplayAsked
from gateway.console.forms import ConsoleForm, pages_under
from gateway.console.pages import done, page
from gateway.console.patience import page_patiently
from gateway.console.words import link
from gateway.journal.records import DECISION
from gateway.refusals import CONFLICT, MALFORMED, NOT_FOUND, Refused
from gateway.replay.candidate import Candidate
from gateway.replay.revisions import stored_revisions
from gateway.rules.limits import Layer, Limits
from gateway.rules.typed import limit_from
from gateway.wiring import Gateway

EXAMPLES_MAX = 25

router = pages_under("/policy")


class PackChosen(ClosedQuery):
    # `current`, `shipped` or a revision. Empty leaves each decision under its own.
    pack: str = ""


class CandidateForm(ConsoleForm, PackChosen):
    layer: Layer = "firm"
    subject: str = ""
    # The form's rows, of which the unused are empty.
    limit: list[str] = Field(default_factory=list)
    value: list[str] = Field(default_factory=list)

    def candidate(self) -> dict[str, Any]:
        packs: dict[str, dict[str, Any]] = {"": {}, "current": {"current": True}, "shipped": {"controls": {}}}
        subject = None if self.layer == "firm" else self.subject.strip() or None
        limits = self._limits()
        change = {"layer": self.layer, "subject": subject, "limits": limits} if limits else None
        return packs.get(self.pack, {"revision": self.pack}) | {"change": change}

    def _limits(self) -> dict[str, object]:
        rows = [
            (name, text) for name, text in zip(self.limit, self.value, strict=False) if name or text.strip()
        ]
        if any(name not in Limits.model_fields for name, _ in rows):
            raise Refused(MALFORMED.because("Choose the limit that each value is for.", "limit"))
        limits = {name: limit_from(name, text) for name, text in rows}
        if len(limits) != len(rows):
            raise Refused(MALFORMED.because("A limit is chosen twice.", "limit"))
        return limits


class ReplayForm(CandidateForm):
    since: Annotated[str | None, Field(alias="from")] = None
    to: str | None = None
    client_id: str | None = None


class ShadowForm(CandidateForm):
    reason: StatedReason


class Stopping(ConsoleForm):
    reason: StatedReason


@router.get("/what-if")
async def ask(
    request: Request, gateway: Parts, _: Auditor, chosen: Annotated[PackChosen, Query()]
) -> Response:
    return page(request, "policy/what_if.html", chosen=chosen.pack, **await _choices(gateway))


@router.post("/replays")
async def replay(
    request: Request, gateway: Parts, origin: Auditor, form: Annotated[ReplayForm, Form()]
) -> Response:
    scope = {"from": form.since, "to": form.to, "client_id": (form.client_id or "").strip() or None}
    asked = ReplayAsked.model_validate(form.candidate() | scope)
    client_id = asked.client_id and client_in_view(gateway, origin, asked.client_id)
    decisions = Filter([DECISION], client_id, since=asked.since, before=asked.before)
    change = asked.change and asked.change.model_dump(mode="json", exclude_unset=True)

    async def results() -> Response:
        report = await gateway.replay.replayer.replay(decisions, asked, EXAMPLES_MAX)
        return page(request, "policy/replayed.html", report=report, asked=asked, change=change)

    return await page_patiently(request, results())


@router.get("/shadow")
async def shadow(request: Request, gateway: Parts, _: Staff) -> Response:
    latest = await _latest(gateway)
    choices = {} if latest and not latest["stopped_at"] else await _choices(gateway)
    return page(request, "policy/shadow.html", shadow=latest, **choices)


@router.post("/shadow")
async def start(
    request: Request, gateway: Parts, origin: Auditor, form: Annotated[ShadowForm, Form()]
) -> Response:
    candidate = Candidate.model_validate(form.candidate())
    if candidate.is_empty:
        raise Refused(MALFORMED.because("Choose other controls, or a limit to change.", "pack"))
    await gateway.replay.shadows.start(origin, candidate, form.reason)
    return done(request, link("policy", "shadow"), "The shadow is running. It cannot affect an order.")


@router.post("/shadow/{shadow_id}/stop")
async def stop(
    request: Request, gateway: Parts, origin: Auditor, shadow_id: str, form: Annotated[Stopping, Form()]
) -> Response:
    await gateway.directory.refresh_promptly()
    if (await _latest(gateway) or {}).get("id") != shadow_id:
        raise Refused(CONFLICT.because("That shadow has ended already, so nothing was stopped."))
    await gateway.replay.shadows.stop(origin, form.reason)
    return done(
        request, link("policy", "shadow"), "The shadow is stopped. Its results stay until the next one."
    )


async def _latest(gateway: Gateway) -> dict[str, Any] | None:
    try:
        return await gateway.replay.shadows.results()
    except Refused as refusal:
        if refusal.reasons[0].code != NOT_FOUND.code:
            raise
        return None


async def _choices(gateway: Gateway) -> dict[str, Any]:
    others = [
        each for each in await stored_revisions(gateway.database) if each != gateway.policy.pack.revision
    ]
    return {"revisions": others, "limit_names": list(Limits.model_fields)}
