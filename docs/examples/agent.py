"""An agent that bids just under the market, and fits its order to its limits.

With a demo running:

    PEHRA_URL=http://127.0.0.1:8400 PEHRA_TOKEN=$(pehra token agent) python docs/examples/agent.py

It places one real order on whatever account the token is for, and cancels it.
"""

from decimal import Decimal

from gateway.client import Order, Pehra

WANTED_QUANTITY = 1_000
BELOW_MARKET = Decimal("0.99")


def propose(pehra: Pehra) -> Order:
    """A model's choice would go here. Whatever it proposes, it holds no broker credential."""
    (quote,) = pehra.quotes("NSE:INFY")
    if quote["stale"]:
        raise SystemExit("There is no fresh price for INFY.")
    tick = Decimal(quote["tick"])
    return {
        "exchange": "NSE",
        "symbol": "INFY",
        "side": "BUY",
        "quantity": WANTED_QUANTITY,
        "order_type": "LIMIT",
        "limit_price": Decimal(quote["last_price"]) * BELOW_MARKET // tick * tick,
        "product": "MIS",
        "provenance": {"user_message": "Buy Infosys on a 1% dip", "strategy_id": "example"},
    }


def main() -> None:
    with Pehra() as pehra:
        order = propose(pehra)
        check = pehra.check(**order)
        for reason in check.reasons:
            print(f"{reason.code}: {reason.message} {reason.remedy}")
        if not check.largest_quantity:
            raise SystemExit("No quantity would pass.")
        order["quantity"] = min(order["quantity"], check.largest_quantity)

        answer = pehra.place(**order)
        print(f"{answer.status}: {order['quantity']} at {order['limit_price']}, as order {answer.order_id}")
        if answer.order_id and answer.status in ("submitted", "awaiting_approval"):
            print(f"The cancel was {pehra.cancel(answer.order_id).status}.")


if __name__ == "__main__":
    main()
