"""`pehra status`."""

import typer

from gateway.cli.display import say, say_json, say_table
from gateway.cli.remote import UNFINISHED, Remote

_LINE = ("client_id", "exchange", "symbol", "product")


def show_status(remote: Remote, *, as_json: bool) -> None:
    readiness = remote.call("GET", "/readyz")
    kills = remote.call("GET", "/v1/kill-switches")["items"]
    attention = remote.try_call("GET", "/v1/attention")
    is_known = "mismatches" in attention
    if as_json:
        say_json({"readiness": readiness, "kills": kills, "attention": attention if is_known else None})
    else:
        say("Ready." if readiness["ready"] else "NOT ready for orders.")
        problems = (
            {"part": part, "problem": state} for part, state in readiness["parts"].items() if state != "ok"
        )
        say_table("In the way:", ("part", "problem"), problems)
        say_table(
            "Engaged kills:", ("id", "scope", "target", "mode", "engaged_by", "reason", "figures"), kills
        )
        if is_known:
            unknown = ("client_id", "order_id", "tag", "symbol", "side", "quantity", "unknown_since")
            say_table("Unknown orders:", unknown, attention["unknown_orders"])
            say_table(
                "Position mismatches:", (*_LINE, "book_quantity", "broker_quantity"), attention["mismatches"]
            )
            say_table("Positions in unknown instruments:", _LINE, attention["unmapped_positions"])
            expired = ({"client_id": client_id} for client_id in attention["expired_broker_sessions"])
            say_table("Expired broker sessions:", ("client_id",), expired)
        else:
            say("Unknown orders and mismatches cannot be listed now.")
    if not readiness["ready"]:
        raise typer.Exit(UNFINISHED)
