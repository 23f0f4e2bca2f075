"""Calls to a scratch gateway and its simulated broker, over HTTP as a user would make them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import aiohttp
import msgspec

from gateway.ids import new_id

_RESTING_BUY = {
    "exchange": "NSE",
    "symbol": "INFY",
    "side": "BUY",
    "quantity": 10,
    "order_type": "LIMIT",
    "limit_price": "1495.00",
    "product": "MIS",
}


def place(**args: object) -> dict[str, Any]:
    """By default, a small buy that rests below the demo's quote."""
    return {"op": "PLACE_ORDER", "args": _RESTING_BUY | args}


def modify(order_id: str, **args: object) -> dict[str, Any]:
    return {"op": "MODIFY_ORDER", "args": {"order_id": order_id, **args}}


def cancel(order_id: str) -> dict[str, Any]:
    return {"op": "CANCEL_ORDER", "args": {"order_id": order_id}}


class Reply(NamedTuple):
    http: int
    body: Any
    headers: Mapping[str, str]

    @property
    def codes(self) -> list[str]:
        return [reason["code"] for reason in self.body.get("reasons", ())]


@dataclass(frozen=True)
class Calls:
    session: aiohttp.ClientSession
    # The content of the demo's file.
    facts: Mapping[str, Any]

    async def order(self, sir: object, key: str | None = None, who: str = "agent") -> Reply:
        return await self.call(who, "POST", "/v1/orders", sir, {"Idempotency-Key": key or new_id()})

    async def call(
        self,
        who: str | None,
        method: str,
        path: str,
        body: object = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """`who` names a demo token. A body of bytes is sent as it is."""
        token = {"Authorization": f"Bearer {self.facts['tokens'][who]}"} if who else {}
        return await self._send(method, self.facts["url"] + path, body, {**token, **(headers or {})})

    async def sim(self, path: str, body: object = None) -> Any:
        """Read a control route of the simulated broker, or with a body, post to it."""
        reply = await self._send(
            "GET" if body is None else "POST", f"{self.facts['broker_url']}/sim/{path}", body, {}
        )
        if reply.http != 200:
            raise RuntimeError(f"The simulated broker refused /sim/{path}: {reply.body}")
        return reply.body

    async def _send(self, method: str, url: str, body: object, headers: Mapping[str, str]) -> Reply:
        content = body if body is None or isinstance(body, bytes) else msgspec.json.encode(body)
        async with self.session.request(method, url, data=content, headers=headers) as response:
            return Reply(response.status, msgspec.json.decode(await response.read()), response.headers)
