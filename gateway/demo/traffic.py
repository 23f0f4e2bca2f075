"""Sample traffic for a demo: moving quotes, and agents that trade, change their minds and make mistakes."""

import random
import ssl
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from gateway.client.pehra import sir_of
from gateway.client.transport import Transport
from gateway.ids import new_id

TIMEOUT_SECONDS = 20
AGENTS_MAX = 12
RESTING_MAX = 4
# A quote stays this near its opening, so that the examples in the manual still pass the price collar.
DRIFT_MAX = 0.012
# With the resting orders and a held one, these keep a client inside the demo's exposure limit.
POSITION_RUPEES_MAX = 110_000
ORDER_RUPEES_MAX = 45_000
APPROVAL_RUPEES = 200_000
# Bursts are rare enough never to look like a runaway program, at any pace that the command allows.
STEPS_BETWEEN_BURSTS = 240
STEPS_BETWEEN_HOLDS = 150
BURST_ORDERS = 12

Terms = dict[str, Any]


class Share(NamedTuple):
    symbol: str
    name: str
    opening: int
    tick: Decimal

    def price(self, near: float) -> str:
        return str(round(Decimal(near) / self.tick) * self.tick)


SHARES = (
    Share("INFY", "Infosys", 1_500, Decimal("0.10")),
    Share("M&M", "Mahindra", 3_000, Decimal("0.10")),
    Share("SAIL", "SAIL", 100, Decimal("0.01")),
)
_FUTURE = {"exchange": "NFO", "symbol": "SAIL27JANFUT", "side": "BUY", "limit_price": "100.00"}
# What an agent gets wrong in an order, each with how often.
_MISTAKES: tuple[tuple[int, Callable[[Terms], Terms]], ...] = (
    (6, lambda order: {"quantity": order["quantity"] * 100}),
    (4, lambda order: {"side": "BUY", "limit_price": f"{float(order['limit_price']) * 0.92:.0f}"}),
    (3, lambda order: {"limit_price": order["limit_price"] + "5"}),
    (2, lambda _: {"symbol": "INFOSYS"}),
    (2, lambda _: _FUTURE | {"quantity": 4_700}),
    (1, lambda _: {"side": "SELL", "product": "CNC"}),
)


class Resting(NamedTuple):
    order_id: str
    share: Share
    side: str


class Traffic:
    """It changes only the orders that it placed. `facts` is the demo's own `demo.json`."""

    def __init__(self, facts: Mapping[str, Any], tls: ssl.SSLContext | None, draw: random.Random) -> None:
        self.answers: Counter[str] = Counter()
        self._tokens: Mapping[str, str] = facts["tokens"]
        self._clients: dict[str, str] = dict(list(facts["clients"].items())[:AGENTS_MAX])
        self._gateway = Transport(facts["url"], TIMEOUT_SECONDS, tls)
        self._broker = Transport(facts["broker_url"], TIMEOUT_SECONDS, None)
        self._draw = draw
        self._drifts = dict.fromkeys(SHARES, 0.0)
        self._resting: defaultdict[str, list[Resting]] = defaultdict(list)
        self._steps = 0

    def step(self) -> None:
        """Raises `Unreachable` once the demo has gone."""
        self._steps += 1
        agent, share = self._draw.choice(list(self._clients)), self._draw.choice(SHARES)
        self._move_quote(share)
        if self._steps % STEPS_BETWEEN_HOLDS == 10:
            self._ask_for_approval(agent, share)
        elif self._steps % STEPS_BETWEEN_BURSTS == 45:
            self._burst(agent, share)
        else:
            acts = (self._trade, self._rest, self._modify, self._cancel, self._blunder)
            self._draw.choices(acts, (30, 28, 16, 13, 13))[0](agent, share)

    def close(self) -> None:
        self._gateway.close()
        self._broker.close()

    def _move_quote(self, share: Share) -> None:
        drift = self._drifts[share] * 0.98 + self._draw.gauss(0, 0.0008)
        self._drifts[share] = max(-DRIFT_MAX, min(drift, DRIFT_MAX))
        quote = {"exchange": "NSE", "symbol": share.symbol, "last_price": self._price(share, "BUY", 0)}
        self._broker.send("", "POST", "/sim/quotes", quote, {})

    def _trade(self, agent: str, share: Share) -> None:
        self._place(agent, self._order(share, self._side(agent, share), 0))

    def _rest(self, agent: str, share: Share) -> None:
        if len(self._resting[agent]) >= RESTING_MAX:
            self._cancel(agent, share)
            return
        side = self._side(agent, share)
        self._keep(agent, share, self._order(share, side, self._draw.uniform(0.002, 0.008)))

    def _modify(self, agent: str, share: Share) -> None:
        if not (order := self._oldest_working(agent)):
            self._rest(agent, share)
            return
        self._resting[agent].append(order)
        price = self._price(order.share, order.side, self._draw.uniform(0.001, 0.005))
        self._send(agent, "MODIFY_ORDER", {"order_id": order.order_id, "limit_price": price})

    def _cancel(self, agent: str, _: Share) -> None:
        order = self._oldest_working(agent)
        if order and self._send(agent, "CANCEL_ORDER", {"order_id": order.order_id})["status"] == "denied":
            self._resting[agent].append(order)

    def _blunder(self, agent: str, share: Share) -> None:
        order = self._order(share, self._side(agent, share), 0.003)
        weights, mistakes = zip(*_MISTAKES, strict=True)
        self._keep(agent, share, order | self._draw.choices(mistakes, weights)[0](order))

    def _burst(self, agent: str, share: Share) -> None:
        for _ in range(BURST_ORDERS):
            self._place(agent, self._order(share, "BUY", 0.02, share.opening) | {"validity": "IOC"})

    def _ask_for_approval(self, agent: str, share: Share) -> None:
        """A demo's clients need no approval, so one is asked for during a minute, unless someone has set their own."""
        client_id = self._clients[agent]
        in_force = self._call("risk", "GET", f"/v1/clients/{client_id}/limits").get("approval_value")
        if in_force and in_force["value"] is None:
            limits = {"approval_value": str(APPROVAL_RUPEES)}
            change = {"limits": limits, "duration": "1m", "reason": "Sample traffic, to show an approval"}
            self._call("risk", "PATCH", f"/v1/limits/client/{client_id}", change)
        rupees = APPROVAL_RUPEES * self._draw.uniform(1.1, 1.3)
        self._keep(agent, share, self._order(share, "BUY", 0.02, rupees))

    def _side(self, agent: str, share: Share) -> str:
        """Any, until the position is large, and then the one that shrinks it."""
        lines = self._call(agent, "GET", "/v1/positions").get("items", ())
        held = sum(each["quantity"] for each in lines if each["symbol"] == share.symbol) * share.opening
        if abs(held) > POSITION_RUPEES_MAX:
            return "SELL" if held > 0 else "BUY"
        return self._draw.choice(("BUY", "SELL"))

    def _oldest_working(self, agent: str) -> Resting | None:
        """Takes it off the list, and forgets those that have ended."""
        resting = self._resting[agent]
        for order in list(resting):
            state = self._call(agent, "GET", f"/v1/orders/{order.order_id}").get("state")
            if state in ("working", "filled", "cancelled", "rejected", "not_sent"):
                resting.remove(order)
            if state == "working":
                return order
        return None

    def _price(self, share: Share, side: str, away: float) -> str:
        last = share.opening * (1 + self._drifts[share])
        return share.price(last * (1 - away if side == "BUY" else 1 + away))

    def _order(self, share: Share, side: str, away: float, rupees: float = 0) -> Terms:
        quantity = int((rupees or self._draw.uniform(6_000, ORDER_RUPEES_MAX)) // share.opening)
        price = self._price(share, side, away)
        wish = f"{side.capitalize()} {quantity} {share.name} {f'at {price}' if away else 'now'}"
        return {
            "exchange": "NSE",
            "symbol": share.symbol,
            "side": side,
            "quantity": quantity,
            "order_type": "LIMIT",
            "limit_price": price,
            "product": "MIS",
            "provenance": {"user_message": wish, "strategy_id": "mean-reversion" if away else "momentum"},
        }

    def _keep(self, agent: str, share: Share, order: Terms) -> None:
        answer = self._place(agent, order)
        if answer["status"] in ("submitted", "awaiting_approval"):
            self._resting[agent].append(Resting(answer["order_id"], share, order["side"]))

    def _place(self, agent: str, order: Terms) -> Terms:
        return self._send(agent, "PLACE_ORDER", order)

    def _send(self, agent: str, op: str, terms: Terms) -> Terms:
        answer = self._call(agent, "POST", "/v1/orders", sir_of(op, terms))
        self.answers[answer["status"]] += 1
        return answer

    def _call(self, who: str, method: str, path: str, body: object = None) -> Terms:
        return self._gateway.send(self._tokens[who], method, path, body, {"Idempotency-Key": new_id()}).body
