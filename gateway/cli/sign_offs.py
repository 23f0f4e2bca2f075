"""`pehra sign-offs`, and what other commands say when their change has to wait."""

from collections.abc import Mapping, Sequence
from difflib import unified_diff
from enum import StrEnum
from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from gateway.cli.display import say, say_json, say_table
from gateway.cli.options import AsJson, DataDir, Reason
from gateway.cli.remote import Remote, route
from gateway.clock import in_ist

WAITING = 4
APPROVE_SECONDS_MAX = 600.0

SignOffId = Annotated[str, typer.Argument(metavar="ID")]

app = typer.Typer(
    help="Decide changes that wait for a second person.", no_args_is_help=True, rich_markup_mode=None
)


class Switch(StrEnum):
    ON = "on"
    OFF = "off"


def exit_if_waiting(answer: Mapping[str, Any], *, as_json: bool = False) -> None:
    if (sign_off := answer.get("sign_off")) is None:
        return
    if as_json:
        say_json(answer)
    else:
        say_effects("In force now:", answer["applied"])
        say_effects("NOT in force yet:", sign_off["effects"], sign_off["effects_count"])
        say(f"This waits for a second person with the risk role, until {in_ist(sign_off['expires_at'])} IST:")
        say(f'  pehra sign-offs approve {sign_off["id"]} --reason "..."')
    raise typer.Exit(WAITING)


def say_effects(title: str, effects: Sequence[Mapping[str, Any]], count: int = 0) -> None:
    files = [each for each in effects if each["what"].endswith(".rego")]
    rows = ({**each, "loosens": "yes" if each["loosens"] else ""} for each in effects if each not in files)
    say_table(title, ("what", "before", "after", "loosens"), rows)
    if files:
        say(title)
    for each in files:
        before, after = (each[side].splitlines() for side in ("before", "after"))
        for line in unified_diff(before, after, each["what"], each["what"], lineterm=""):
            say(line.expandtabs(4))
    if count > len(effects):
        say(f"That is {len(effects)} of {count}.")


@app.command("list")
def list_sign_offs(
    state: Annotated[
        str, typer.Option(help="pending, approved, refused, withdrawn, stale, expired or all.")
    ] = "pending",
    after: Annotated[str, typer.Option(help="Go on from this ID.")] = "",
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """List sign-offs, newest first."""
    query = urlencode({"state": "" if state == "all" else state, "after": after}, errors="replace")
    answer = Remote(data_dir).call("GET", f"/v1/sign-offs?{query}")
    if as_json:
        say_json(answer)
        return
    rows = (each | {"expires": f"{in_ist(each['expires_at'])} IST"} for each in answer["items"])
    say_table("Sign-offs:", ("id", "state", "asked_by", "expires", "summary"), rows)
    if not answer["items"]:
        say("There are none.")
    if answer["next"]:
        say(f"For more, add --after {answer['next']}")


@app.command("show")
def show_sign_off(
    sign_off_id: SignOffId,
    offset: Annotated[int, typer.Option(help="Skip this many effects.")] = 0,
    limit: Annotated[int, typer.Option(help="Show at most this many.")] = 200,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Show what a change does, with before and after."""
    path = f"{route('sign-offs', sign_off_id)}?offset={offset}&limit={limit}"
    _show(Remote(data_dir).call("GET", path), as_json=as_json)


@app.command("approve")
def approve(
    sign_off_id: SignOffId, reason: Reason, data_dir: DataDir = None, as_json: AsJson = False
) -> None:
    """Put someone else's change in force."""
    _decide(Remote(data_dir, "risk2"), sign_off_id, "approve", reason, as_json=as_json)


@app.command("refuse")
def refuse(sign_off_id: SignOffId, reason: Reason, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Turn down someone else's change."""
    _decide(Remote(data_dir, "risk2"), sign_off_id, "refuse", reason, as_json=as_json)


@app.command("withdraw")
def withdraw(
    sign_off_id: SignOffId, reason: Reason, data_dir: DataDir = None, as_json: AsJson = False
) -> None:
    """Take back a change of your own."""
    _decide(Remote(data_dir), sign_off_id, "withdraw", reason, as_json=as_json)


@app.command("single-user")
def single_user(
    switch: Annotated[Switch | None, typer.Argument(help="Without one, the present state is shown.")] = None,
    reason: Reason = "",
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Declare that one person runs this install, so that no change waits, or end that."""
    asked = switch and {"single_user": switch == Switch.ON, "reason": reason}
    answer = Remote(data_dir, "admin").call("PUT" if asked else "GET", "/v1/single-user", asked)
    exit_if_waiting(answer, as_json=as_json)
    if as_json:
        say_json(answer)
    elif answer["single_user"]:
        say("The install is single-user, so no change waits for a second person.")
    else:
        say("A change that loosens needs a second person.")


def _decide(remote: Remote, sign_off_id: str, verb: str, reason: str, *, as_json: bool) -> None:
    answer = remote.call(
        "POST", route("sign-offs", sign_off_id, verb), {"reason": reason}, APPROVE_SECONDS_MAX
    )
    _show(answer, as_json=as_json)


def _show(sign_off: Mapping[str, Any], *, as_json: bool) -> None:
    if as_json:
        say_json(sign_off)
        return
    say(sign_off["summary"])
    say(f"Asked by {sign_off['asked_by']} at {in_ist(sign_off['asked_at'])} IST: {sign_off['reason']}")
    say_effects("The change:", sign_off["effects"], sign_off["effects_count"])
    if sign_off["decided_by"]:
        decided = (
            f"{sign_off['decided_by']} at {in_ist(sign_off['decided_at'])} IST: {sign_off['decided_reason']}"
        )
        say(f"It is {sign_off['state']}. Decided by {decided}")
    else:
        verb = "waits until" if sign_off["state"] == "pending" else "expired at"
        say(f"It {verb} {in_ist(sign_off['expires_at'])} IST.")
