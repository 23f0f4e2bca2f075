"""Kill switches and square-offs."""

from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, Self

import msgspec
from fastapi import APIRouter, Query
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from gateway.api.access import Parts, Risk, RiskInOutage, StaffInOutage, StatedReason, client_in_view
from gateway.api.cancels import router as cancels_router
from gateway.api.views import PositionView
from gateway.api.waiting import MAY_WAIT, done_or_waiting
from gateway.clock import from_ms
from gateway.errors import Unavailable
from gateway.ids import new_id
from gateway.journal.records import Origin
from gateway.kills.progress import Obstacles, Progress
from gateway.kills.square_off import Step
from gateway.refusals import MALFORMED, NOT_FOUND, Refused
from gateway.sir.types import Closed
from gateway.wiring import Gateway
from killswitch.switch import Kill, Mode, ScopeName

router = APIRouter(tags=["kill switches"])
router.include_router(cancels_router)

Target = Annotated[
    str | None,
    Field(
        pattern=r"^[ -~]{0,128}$",
        description="A client, algo or key ID, or EXCHANGE:SYMBOL. Unused if global.",
    ),
]


class KillRequest(Closed):
    scope: ScopeName
    target: Target = None
    mode: Mode = "freeze"
    reason: StatedReason
    cancel_exits: Annotated[
        bool, Field(description="Also cancel the resting orders that protect positions.")
    ] = False


class KillView(BaseModel):
    id: str
    scope: ScopeName
    target: str | None
    mode: Mode
    reason: str
    cancel_exits: bool
    engaged: bool
    engaged_by: str
    engaged_at: datetime
    figures: Annotated[dict[str, int | str] | None, Field(description="What caused an automatic trip.")]

    @classmethod
    def of(cls, kill: Kill, *, engaged: bool, **more: object) -> Self:
        fields = msgspec.structs.asdict(kill) | {"target": kill.target or None, "engaged": engaged}
        return cls.model_validate(fields | {"engaged_at": from_ms(kill.engaged_at_ms)} | more)


class Engaged(KillView):
    in_flight: Annotated[
        list[dict[str, str]], Field(description="Requests that had passed the gate, still unanswered.")
    ]
    cancels: Obstacles
    warnings: list[str]


class KillStatus(KillView):
    progress: Progress | None


class SquareOffRequest(Closed):
    client_id: str
    reason: StatedReason
    protection_bps: Annotated[
        int, Field(ge=0, le=2_000, description="How far through the last price to go.")
    ] = 100


class SquareOffReport(BaseModel):
    flat: bool
    cancels: list[dict[str, Any]]
    orders: list[dict[str, Any]]
    remaining: list[PositionView]
    problems: list[str]


@router.post("/v1/kill-switches", status_code=201)
async def engage(gateway: Parts, origin: RiskInOutage, asked: KillRequest) -> Engaged:
    """Once this answers, no new order in the scope passes the gate. Follow the cancels at the kill's own route."""
    kill, warnings = kill_for(gateway, origin, asked)
    receipt = await gateway.switchboard.engage(kill, origin)
    warnings += [
        f"{part} has not confirmed the kill, and will be given it when it is back."
        for part in receipt.unconfirmed
    ]
    if "redis" in receipt.unconfirmed:
        warnings.append("`in_flight` and `cancel_by_hand` hold only what this process knows.")
    cancels = await gateway.reporter.obstacles(kill, receipt.unconfirmed)
    return Engaged.of(
        kill,
        engaged=True,
        in_flight=msgspec.to_builtins(receipt.in_flight),
        cancels=cancels,
        warnings=warnings,
    )


@router.get("/v1/kill-switches")
async def list_engaged(gateway: Parts, _: StaffInOutage) -> dict[str, list[KillView]]:
    with suppress(Unavailable):
        await gateway.switchboard.kill_log.add()
    kills = sorted(gateway.switchboard.board.engaged.values(), key=lambda kill: kill.id)
    return {"items": [KillView.of(kill, engaged=True) for kill in kills]}


@router.get("/v1/kill-switches/{kill_id}")
async def read_progress(gateway: Parts, _: StaffInOutage, kill_id: str) -> KillStatus:
    with suppress(Unavailable):
        await gateway.switchboard.kill_log.add()
    if kill := gateway.switchboard.board.engaged.get(kill_id):
        return KillStatus.of(kill, engaged=True, progress=await gateway.reporter.progress(kill))
    if kill_id in gateway.switchboard.board.lifted and kill_id not in gateway.directory.stored_kills:
        await gateway.directory.refresh()
    if kill := gateway.directory.stored_kills.get(kill_id):
        return KillStatus.of(kill, engaged=False, progress=None)
    raise Refused(NOT_FOUND.because("No kill switch has this ID."))


@router.delete("/v1/kill-switches/{kill_id}", response_model=KillView, responses=MAY_WAIT)
async def lift(
    gateway: Parts, origin: Risk, kill_id: str, reason: Annotated[StatedReason, Query()]
) -> KillView | JSONResponse:
    """The kill stays engaged until a second person agrees, unless the install is single-user."""
    answer = await gateway.clients.lifting.lift(origin, kill_id, reason)
    return KillView.of(answer, engaged=False) if isinstance(answer, Kill) else done_or_waiting(answer)


@router.post("/v1/square-offs")
async def square_off(gateway: Parts, origin: Risk, asked: SquareOffRequest) -> SquareOffReport:
    """Cancel the client's working orders, then close its positions. Works under a freeze, and is safe to repeat."""
    client_id = client_in_view(gateway, origin, asked.client_id)
    report = await gateway.square_off.run(origin, client_id, asked.reason, asked.protection_bps)
    book = gateway.books.of(client_id)
    left = [line for line in book.lines.values() if line.position or line.buys.open or line.sells.open]
    return SquareOffReport(
        flat=not left and not report.problems,
        cancels=list(map(_step_view, report.cancels)),
        orders=list(map(_step_view, report.orders)),
        remaining=[PositionView.of(line, gateway.marks) for line in left],
        problems=report.problems,
    )


def kill_for(gateway: Gateway, origin: Origin, asked: KillRequest) -> tuple[Kill, list[str]]:
    """With warnings about its target."""
    target = "" if asked.scope == "global" else (asked.target or "").strip()
    warnings = _check_target(gateway, asked.scope, target)
    who, now_ms = origin.caller.key_id, gateway.clock.now_ms()
    kill = Kill(new_id(), asked.scope, target, asked.mode, asked.reason, who, now_ms, asked.cancel_exits)
    return kill, warnings


def _step_view(step: Step) -> dict[str, Any]:
    return {"order": step.what, **msgspec.to_builtins(step.answer)}


def _check_target(gateway: Gateway, scope: ScopeName, target: str) -> list[str]:
    """A kill on a mistyped name would stop nothing while seeming to."""
    directory, generic_algo_ids = gateway.directory, gateway.settings.generic_algo_ids.values()
    match scope:
        case "global":
            return []
        case "algo" if target:
            is_known = target in generic_algo_ids or any(target == algo_id for _, algo_id in directory.algos)
            return [] if is_known else ["No client has an algo with this ID, so the kill may cover nothing."]
        case "client" if target in directory.clients:
            return []
        case "api_key" if gateway.keyring.knows(target):
            return []
        case "instrument" if tuple(target.split(":", 1)) in directory.instruments:
            return []
    expected = (
        "EXCHANGE:SYMBOL of a known instrument" if scope == "instrument" else f"the ID of a known {scope}"
    )
    raise Refused(MALFORMED.because(f"`target` should be {expected}. Letter case matters.", "target"))
