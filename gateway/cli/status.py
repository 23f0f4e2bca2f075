"""`pehra status`."""

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import typer

from gateway.cli.display import say, say_json, say_table
from gateway.cli.kills import show_unfinished
from gateway.cli.remote import UNFINISHED, Remote

_LINE = ("client_id", "exchange", "symbol", "product")
_KILL = ("id", "scope", "target", "mode", "engaged_at", "engaged_by", "reason", "figures")


def show_status(remote: Remote, *, as_json: bool) -> None:
    readiness = remote.call("GET", "/readyz")
    if not remote.token or remote.try_call("GET", "/v1/me").get("client_id"):
        _show_to_anyone(readiness, as_json=as_json)
    kills = [
        kill | {"progress": remote.try_call("GET", f"/v1/kill-switches/{kill['id']}").get("progress")}
        for kill in remote.call("GET", "/v1/kill-switches")["items"]
    ]
    answer = remote.try_call("GET", "/v1/attention")
    attention = answer if "mismatches" in answer else None
    is_stopped = any(kill["scope"] == "global" for kill in kills)
    if as_json:
        say_json({"readiness": readiness, "kills": kills, "attention": attention})
    else:
        if is_stopped:
            say("STOPPED: a global kill is engaged.")
        if not _is_ready(readiness):
            say("NOT ready for orders.")
        elif not is_stopped:
            say("Ready, except where a kill is engaged." if kills else "Ready. No kill is engaged.")
        _show_readiness(readiness)
        _show_kills(kills)
        _show_attention(attention)
    if is_stopped or not _is_ready(readiness):
        raise typer.Exit(UNFINISHED)


def _is_ready(readiness: Mapping[str, Any]) -> bool:
    return readiness["ready"] and not readiness["missing"]


def _show_to_anyone(readiness: Mapping[str, Any], *, as_json: bool) -> NoReturn:
    """Never exits with 0, since a kill could be engaged."""
    if as_json:
        say_json({"readiness": readiness, "kills": None, "attention": None})
    else:
        if not _is_ready(readiness):
            say("NOT ready for orders.")
        _show_readiness(readiness)
    say("Kills and what needs a person are shown to staff, after `pehra sign-in`.", to_errors=True)
    raise typer.Exit(1 if _is_ready(readiness) else UNFINISHED)


def _show_readiness(readiness: Mapping[str, Any]) -> None:
    problems = (
        {"part": part, "problem": state} for part, state in readiness["parts"].items() if state != "ok"
    )
    say_table("In the way:", ("part", "problem"), problems)
    say_table("Still missing:", ("what", "command"), readiness["missing"])
    for warning in readiness["warnings"]:
        say(f"Warning: {warning}")
    if readiness.get("simulated"):
        say("PAPER TRADING: the broker is simulated.")


def _show_kills(kills: Sequence[Mapping[str, Any]]) -> None:
    def figures(kill: Mapping[str, Any]) -> str:
        return ", ".join(f"{name} {value}" for name, value in (kill["figures"] or {}).items())

    say_table("Engaged kills:", _KILL, ({**kill, "figures": figures(kill)} for kill in kills))
    for kill in kills:
        if kill["progress"] and not kill["progress"]["done"]:
            say(f"Kill {kill['id']} has not finished its cancels.")
            show_unfinished(kill["progress"])


def _show_attention(attention: Mapping[str, Any] | None) -> None:
    if attention is None:
        say("Unknown orders and mismatches cannot be listed now.")
        return
    unknown = ("client_id", "order_id", "tag", "symbol", "side", "quantity", "unknown_since")
    say_table("Unknown orders:", unknown, attention["unknown_orders"])
    say_table("Position mismatches:", (*_LINE, "book_quantity", "broker_quantity"), attention["mismatches"])
    say_table("Positions in unknown instruments:", _LINE, attention["unmapped_positions"])
    unread = "client_id", "source", "name", "withholds_exits", "cause"
    say_table("Rows that cannot be read:", unread, attention["unread_rows"])
    expired = ({"client_id": client_id} for client_id in attention["expired_broker_sessions"])
    say_table("Expired broker sessions:", ("client_id",), expired)
