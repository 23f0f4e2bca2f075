"""`pehra kill`, `pehra lift` and `pehra square-off`."""

import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import typer

from gateway.cli.display import say, say_json, say_table
from gateway.cli.remote import UNFINISHED, Remote

SQUARE_OFF_SECONDS_MAX = 300.0

_ORDER_COLUMNS = ("client_id", "broker_order_id", "tag", "symbol", "state")


def engage(remote: Remote, asked: Mapping[str, object], wait_seconds: float, *, as_json: bool) -> None:
    kill = remote.call("POST", "/v1/kill-switches", asked)
    if not as_json:
        say(f"Engaged kill {kill['id']}: {kill['mode']} on {kill['target'] or 'everything'}.")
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
    if as_json:
        say_json(kill)
    else:
        say(f"Lifted kill {kill['id']}: {kill['mode']} on {kill['target'] or 'everything'}.")


def square_off(remote: Remote, asked: Mapping[str, object], *, as_json: bool) -> None:
    report = remote.call("POST", "/v1/square-offs", asked, SQUARE_OFF_SECONDS_MAX)
    if as_json:
        say_json(report)
    else:
        for title, answers in (("Cancels:", report["cancels"]), ("Closing orders:", report["orders"])):
            rows = (
                each | {"why": " ".join(reason["message"] for reason in each["reasons"])} for each in answers
            )
            say_table(title, ("status", "broker_order_id", "why"), rows)
        columns = ("exchange", "symbol", "product", "quantity", "open_buy_quantity", "open_sell_quantity")
        say_table("Still open:", columns, report["remaining"])
        for problem in report["problems"]:
            say(problem)
        say("The client is flat." if report["flat"] else "The client is NOT flat. Run this again to reprice.")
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
            say(f"Waiting for the broker to confirm {waiting} cancels...")
            shown = waiting
        time.sleep(0.25)


def _show_progress(progress: Mapping[str, Any]) -> None:
    if "confirmed" in progress:
        say(f"The broker has confirmed the end of {len(progress['confirmed'])} orders.")
    say_table("Protective exits, kept:", _ORDER_COLUMNS, progress.get("protective_exits_kept", ()))
    say_table("Placed outside Pehra, left alone:", _ORDER_COLUMNS, progress.get("outside_orders_kept", ()))
    for problem in progress["problems"]:
        say(f"Cancels cannot be sent: {problem}.")
    if progress["cancel_by_hand"]:
        say_table("CANCEL THESE BY HAND at the broker:", _ORDER_COLUMNS, progress["cancel_by_hand"])
    else:
        say_table("Not confirmed yet. Pehra keeps trying:", _ORDER_COLUMNS, progress.get("waiting", ()))
