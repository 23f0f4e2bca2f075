"""The one piece of code that writes to a broker."""

from collections.abc import Mapping

import aiohttp

from brokers.errors import BrokerError
from brokers.gtt import GttInstruction
from brokers.model import Instruction, Login, Outcome, Wire
from brokers.replies import failed_write, secrets_of, without
from brokers.roster import Broker
from brokers.route import Reply

RECORDED_REPLY_CHARACTERS_MAX = 4_096

# A proxy's refusal to open a tunnel comes before any byte of the request.
_NEVER_LEFT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)


class BrokerWriter:
    def __init__(self, brokers: Mapping[str, Broker]) -> None:
        self._brokers = brokers

    async def send(
        self, login: Login, instruction: Instruction | GttInstruction
    ) -> tuple[Outcome, Wire | None]:
        """Send once and never raise. Whatever is not proven taken, refused or unsent is `unknown`."""
        try:
            broker = self._brokers[login.broker]
            call = broker.orders.encode(login, instruction)
        except Exception as error:  # noqa: BLE001 - An adaptor may be anyone's.
            message = str(error) if isinstance(error, ValueError) else type(error).__name__
            return Outcome("not_sent", error=BrokerError("INVALID_ORDER", message)), None
        wire, reply = Wire(call.method, call.path, call.body, headers=call.recorded_headers), Reply()
        try:
            await broker.line.request(login.egress, call, reply)
            text = without(secrets_of(login), reply.body.decode(errors="replace"))
            wire.status, wire.reply = reply.status, text[:RECORDED_REPLY_CHARACTERS_MAX]
            return broker.orders.outcome(instruction, reply.status, text), wire
        except _NEVER_LEFT:
            return Outcome("not_sent", error=BrokerError("NETWORK", "no connection to the broker")), wire
        except Exception as error:  # noqa: BLE001 - Once bytes may have left, any failure is an unknown outcome.
            wire.status = reply.status or None
            message = f"no complete reply from the broker ({type(error).__name__})"
            return failed_write(BrokerError("UNKNOWN_OUTCOME", message)), wire
