"""Place, modify and cancel at Kite."""

from typing import Annotated, Literal
from urllib.parse import quote

import aiohttp
import msgspec

from brokers.errors import BrokerError
from brokers.http import read_body
from brokers.kite.connection import KiteConnection, headers_for, without_credentials
from brokers.kite.errors import error_from
from brokers.model import Instruction, Login, Outcome, Wire
from brokers.money import format_money

RECORDED_REPLY_CHARACTERS_MAX = 4_096


class _Receipt(msgspec.Struct):
    order_id: Annotated[str, msgspec.Meta(min_length=1, max_length=64)]


class _Success(msgspec.Struct):
    status: Literal["success"]
    data: _Receipt


_decode_success = msgspec.json.Decoder(_Success).decode


class KiteWriter:
    def __init__(self, connection: KiteConnection) -> None:
        self._connection = connection

    async def send(self, login: Login, instruction: Instruction) -> tuple[Outcome, Wire | None]:
        try:
            wire = self._encode(instruction)
        except ValueError as error:
            return Outcome("not_sent", error=BrokerError("INVALID_ORDER", str(error))), None
        headers = headers_for(login)
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        try:
            async with self._connection.session.request(
                wire.method,
                self._connection.url + wire.path,
                data=wire.request.encode(),
                headers=headers,
                allow_redirects=False,
            ) as response:
                wire.status = response.status
                body = await read_body(response)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
            return Outcome("not_sent", error=BrokerError("NETWORK", "no connection to the broker")), wire
        except Exception as error:  # noqa: BLE001 - Once bytes may have left, any failure is an unknown outcome.
            message = f"no complete reply from the broker ({type(error).__name__})"
            return Outcome("unknown", error=BrokerError("UNKNOWN_OUTCOME", message)), wire
        reply = without_credentials(body.decode(errors="replace"), login)
        wire.reply = reply[:RECORDED_REPLY_CHARACTERS_MAX]
        return _outcome(wire.status, reply), wire

    def _encode(self, instruction: Instruction) -> Wire:
        ticket = instruction.ticket
        path = f"/orders/{quote(ticket.variety, safe='')}"
        if instruction.op != "PLACE_ORDER":
            path += f"/{quote(instruction.broker_order_id, safe='')}"
        if instruction.op == "CANCEL_ORDER":
            return Wire("DELETE", path, "")
        quantity = self._connection.quantity_of(ticket)
        form = (
            f"quantity={quantity}&price={format_money(ticket.price)}"
            f"&order_type={quote(ticket.order_type, safe='')}&validity={quote(ticket.validity, safe='')}"
        )
        if ticket.trigger_price:
            form += f"&trigger_price={format_money(ticket.trigger_price)}"
        if instruction.op == "MODIFY_ORDER":
            # Kite has a field for the algo ID on a place only.
            return Wire("PUT", path, form)
        form += (
            f"&exchange={ticket.exchange}&tradingsymbol={quote(ticket.symbol, safe='')}"
            f"&transaction_type={ticket.side}&product={quote(ticket.product, safe='')}"
            f"&tag={quote(instruction.tag, safe='')}&algo_id={quote(instruction.algo_id, safe='')}"
        )
        return Wire("POST", path, form)


def _outcome(status: int, reply: str) -> Outcome:
    if status == 200:
        try:
            return Outcome("accepted", _decode_success(reply).data.order_id)
        except (msgspec.DecodeError, RecursionError):
            pass
    error = error_from(status, reply)
    return Outcome("unknown" if error.code == "UNKNOWN_OUTCOME" else "rejected", error=error)
