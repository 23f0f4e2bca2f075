"""Place, modify and cancel: each is entered in the ledger, whatever becomes of it."""

import asyncio
import time
from functools import partial
from urllib.parse import parse_qsl

from aiohttp import web

from brokers.sim.engine import Engine
from brokers.sim.faults import NOT_APPLIED, Faults, WriteFault, WriteFaultKind
from brokers.sim.kite import envelope, forms
from brokers.sim.records import Operation, WriteReceived
from brokers.sim.rules import OrderUnavailable, Refused


class Writes:
    def __init__(self, engine: Engine, faults: Faults) -> None:
        self._engine = engine
        self._faults = faults

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/orders/{variety}", partial(self._handle, "place")),
            web.put("/orders/{variety}/{order_id}", partial(self._handle, "modify")),
            web.delete("/orders/{variety}/{order_id}", partial(self._handle, "cancel")),
        ]

    async def _handle(self, op: Operation, request: web.Request) -> web.Response:
        arrived_at = time.time()
        form = await _read_form(request)
        client, token = envelope.credentials(request)
        order_id = request.match_info.get("order_id")
        logged_in = self._engine.is_logged_in(client, token)
        fault = self._faults.take_write(client, op) if logged_in else None

        with self._engine.change():
            try:
                if logged_in and not (fault and fault.kind in NOT_APPLIED):
                    order_id = self._apply(op, client, request.match_info["variety"], order_id, form, fault)
                reply = envelope.success({"order_id": order_id}) if logged_in else envelope.bad_token()
            except OrderUnavailable as refusal:
                reply = envelope.failure(400, "OrderException", str(refusal))
            except Refused as refusal:
                reply = envelope.failure(400, "InputException", str(refusal))
            finally:
                self._engine.record(WriteReceived(arrived_at, op, client or None, order_id, form))

        return await _spoil(request, reply, fault) if fault else reply

    def _apply(
        self,
        op: Operation,
        client: str,
        variety: str,
        order_id: str | None,
        form: dict[str, str],
        fault: WriteFault | None,
    ) -> str:
        forms.check_variety(variety)
        hide_seconds = _seconds(fault, "timeout_400")
        if order_id is None:
            terms = forms.new_terms(variety, form)
            reject_seconds = _seconds(fault, "late_reject")
            return self._engine.place(client, terms, hide_seconds=hide_seconds, reject_seconds=reject_seconds)

        order = self._engine.live_order(order_id, client)
        if fault and fault.kind == "ignored":
            return order_id
        if op == "modify":
            self._engine.modify(order, forms.changed_terms(order.terms, form), hide_seconds=hide_seconds)
        else:
            self._engine.cancel(
                order, hide_seconds=hide_seconds, delay_seconds=_seconds(fault, "slow_cancel")
            )
        return order_id


async def _read_form(request: web.Request) -> dict[str, str]:
    body = (await request.read()).decode(errors="replace")
    query = request.raw_path.partition("?")[2].encode(errors="replace").decode()
    return dict(parse_qsl(f"{query}&{body}", keep_blank_values=True))


def _seconds(fault: WriteFault | None, kind: WriteFaultKind) -> float | None:
    return fault.seconds if fault and fault.kind == kind else None


async def _spoil(request: web.Request, reply: web.Response, fault: WriteFault) -> web.Response:
    if fault.kind == "hang":
        await asyncio.sleep(fault.seconds)
    elif fault.kind in ("drop_reply", "lost") and request.transport:
        request.transport.close()
    replacement = _replacement(request, reply, fault.kind)
    return reply if replacement is None else replacement


def _replacement(request: web.Request, reply: web.Response, kind: WriteFaultKind) -> web.Response | None:
    match kind:
        case "empty_body":
            return web.Response(status=400)
        case "timeout_400":
            # The type is that of a plain refusal, so only the words show that the outcome is unknown.
            return envelope.failure(400, "OrderException", "Order request timed out. Check the order book.")
        case "reject":
            return envelope.failure(400, "MarginException", "Insufficient funds for this request.")
        case "rate_limit":
            return envelope.failure(429, "NetworkException", "Too many requests")
        case "html":
            return envelope.bad_gateway()
        case "null_data":
            return envelope.success(None)
        case "truncated" if isinstance(reply.body, bytes):
            return envelope.json_reply(reply.body[: len(reply.body) // 2], reply.status)
        case "redirect":
            return web.Response(status=307, headers={"Location": str(request.url)})
    return None
