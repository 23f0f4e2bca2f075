"""`pehra kill`, `pehra lift` and `pehra square-off`."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import typer

from gateway.cli.display import say, say_json, say_table
from gateway.cli.remote import UNFINISHED, Remote
from gateway.cli.sign_offs import exit_if_waiting

SQUARE_OFF_SECONDS_MAX = 300.0

_ORDER_COLUMNS = (
    "client_id",
    "broker_order_id",
    "tag",
    "side",
    "quantity",
    "symbol",
    "limit_price",
    "filled_quantity",
    "state",
)


def engage(remote: Remote, asked: Mapping[str, object], wait_seconds: float, *, as_json: bool) -> None:
    kill = remote.call("POST", "/v1/kill-switches", asked)
    if not as_json:
        say(f"Engaged kill {_described(kill)}.")
        for warning in kill["warnings"]:
            say(f"Warning: {warning}")
        say_table(
            "Already on their way to the broker:",
            ("client_id", "op", "symbol", "order_id"),
            kill["in_flight"],
        )
    progress = _follow(remote, kill, wait_seconds if kill["cancels"]["can_be_sent"] else 0, quietly=as_json)
    if as_json:
        say_json(kill | {"progress": progress})
    else:
        _show_progress(progress)
        say(f'To lift it: pehra lift {kill["id"]} --reason "..."')
    if not progress.get("done"):
        raise typer.Exit(UNFINISHED)


def lift(remote: Remote, kill_id: str, reason: str, *, as_json: bool) -> None:
    kill = remote.call("DELETE", f"/v1/kill-switches/{quote(kill_id, safe='')}?reason={quote(reason)}")
    exit_if_waiting(kill, as_json=as_json)
    if as_json:
        say_json(kill)
        return
    say(f"Lifted kill {_described(kill)}.")
    if "loss" in (kill["figures"] or ()):
        say("It will trip again at once unless the loss has shrunk or the client's limit has been raised.")
    # The lift stands, which a plain failure would hide.
    with suppress(typer.Exit):
        for other in remote.try_call("GET", "/v1/kill-switches").get("items", ()):
            say(f"Still engaged: {_described(other)}.")


def square_off(remote: Remote, asked: Mapping[str, object], *, as_json: bool) -> None:
    report = remote.call("POST", "/v1/square-offs", asked, SQUARE_OFF_SECONDS_MAX)
    if as_json:
        say_json(report)
    else:
        for title, answers in (("Cancels:", report["cancels"]), ("Closing orders:", report["orders"])):
            rows = (
                each | {"why": " ".join(reason["message"] for reason in each["reasons"])} for each in answers
            )
            say_table(title, ("order", "status", "broker_order_id", "why"), rows)
        columns = ("exchange", "symbol", "product", "quantity", "open_buy_quantity", "open_sell_quantity")
        say_table("Still open:", columns, report["remaining"])
        for problem in report["problems"]:
            say(problem)
        not_flat = "The client is NOT flat, and may have no stops left. Run this again to reprice."
        say("The client is flat." if report["flat"] else not_flat)
    if not report["flat"]:
        raise typer.Exit(UNFINISHED)


def _follow(remote: Remote, kill: Mapping[str, Any], wait_seconds: float, *, quietly: bool) -> dict[str, Any]:
    give_up_at, shown = time.monotonic() + wait_seconds, 0
    progress: dict[str, Any] = kill["cancels"]
    while True:
        try:
            progress = remote.try_call("GET", f"/v1/kill-switches/{kill['id']}").get("progress") or progress
        except typer.Exit:
            # The kill stands, which a plain failure would hide.
            return progress
        if progress.get("done") or not progress["can_be_sent"] or time.monotonic() >= give_up_at:
            return progress
        if (waiting := len(progress.get("waiting", ()))) != shown and not quietly:
            say(f"Waiting for the broker to confirm cancels: {waiting} left...")
            shown = waiting
        time.sleep(0.25)


def show_unfinished(progress: Mapping[str, Any]) -> None:
    """What a kill has yet to cancel. The most urgent comes last, where the eye lands."""
    by_hand = {order["order_id"] for order in progress["cancel_by_hand"]}
    waiting = (order for order in progress.get("waiting", ()) if order["order_id"] not in by_hand)
    say_table("Not confirmed yet. Pehra keeps trying:", _ORDER_COLUMNS, waiting)
    for problem in progress["problems"]:
        say(f"Cancels cannot be sent: {problem}.")
    say_table("CANCEL THESE BY HAND at the broker:", _ORDER_COLUMNS, progress["cancel_by_hand"])


def _show_progress(progress: Mapping[str, Any]) -> None:
    if "confirmed" in progress:
        cancelled = sum(order["state"] == "cancelled" for order in progress["confirmed"])
        rest = " None is left to cancel." if progress["done"] else ""
        say(f"Cancels confirmed by the broker: {cancelled}.{rest}")
        filled = (order for order in progress["confirmed"] if order["filled_quantity"])
        say_table("FILLED, wholly or in part, before the cancel:", _ORDER_COLUMNS, filled)
    say_table("Protective exits, kept:", _ORDER_COLUMNS, progress.get("protective_exits_kept", ()))
    say_table("Placed outside Pehra, left alone:", _ORDER_COLUMNS, progress.get("outside_orders_kept", ()))
    show_unfinished(progress)


def _described(kill: Mapping[str, Any]) -> str:
    what = f"{kill['scope']} {kill['target']}" if kill["target"] else "everything"
    return f"{kill['id']}: {kill['mode']} on {what}"
