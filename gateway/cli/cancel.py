"""`pehra cancel`."""

import typer

from gateway.cli.display import say, say_json
from gateway.cli.options import AsJson, DataDir, Reason
from gateway.cli.remote import UNFINISHED, Remote, route

CANCEL_SECONDS_MAX = 60.0

app = typer.Typer(rich_markup_mode=None)


@app.command()
def cancel(order_id: str, reason: Reason, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Cancel one working order, as its owner or as risk. Exits with 3 if the broker has yet to confirm it."""
    path = route("orders", order_id, "cancellation")
    answer = Remote(data_dir).call("POST", path, {"reason": reason}, CANCEL_SECONDS_MAX)
    order = answer["order"]
    is_done = order["state"] == "cancelled"
    if as_json:
        say_json(answer)
    else:
        what = f"{order['client_id']}'s order to {order['side']} {order['quantity']} {order['symbol']}"
        state = "is cancelled" if is_done else "is NOT confirmed as cancelled yet. Run this again"
        say(f"{what} {state}. Filled: {order['filled_quantity']}.")
    if not is_done:
        raise typer.Exit(UNFINISHED)
