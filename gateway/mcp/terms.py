"""What the server and the bridge agree on, and what a model is told when it connects."""

KEY = "idempotency_key"
SENDING_TOOLS = frozenset({"place_order", "modify_order", "cancel_order"})

INSTRUCTIONS = (
    "Pehra stands between you and a broker in India, and these orders use real money unless it is a demo. "
    "Prices are rupees, and quantities are shares or units, never lots. "
    "A denial sends nothing, and each of its reasons has the figure observed, the limit and a remedy. "
    "check_order gives the verdict and the largest quantity that would pass, without sending. "
    "If the status is unknown, in_progress or awaiting_approval, do not place the order again: "
    "follow it with get_order. Only a person can approve an order, lift a kill or change a limit."
)
