"""`pehra clients`."""

from collections.abc import Mapping
from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from gateway.cli import sign_offs
from gateway.cli.client_import import import_clients
from gateway.cli.display import say, say_json, say_table
from gateway.cli.options import AsJson, DataDir, Reason
from gateway.cli.remote import Remote, route
from gateway.rules.typed import names_in

Code = Annotated[str, typer.Argument(metavar="CLIENT", help="The client's code at the broker.")]
Segments = Annotated[list[str], typer.Argument(help="equity, derivatives, currency or commodity.")]
Group = Annotated[str | None, typer.Option(help="Put the client in this group.")]
Pan = Annotated[
    str | None, typer.Option(help="Its PAN, or - to be asked, which keeps it out of the shell's history.")
]

_COLUMNS = ("client_id", "status", "segments", "group", "PAN")

clients = typer.Typer(
    help="Onboard, suspend and import clients.", no_args_is_help=True, rich_markup_mode=None
)
clients.command("import")(import_clients)
app = typer.Typer(rich_markup_mode=None)
app.add_typer(clients, name="clients")
app.add_typer(sign_offs.app, name="sign-offs")


@clients.command("list")
def list_clients(
    search: Annotated[str, typer.Argument(help="Part of a code, in either case.")] = "",
    status: Annotated[str, typer.Option(help="active, suspended or blocked.")] = "",
    segment: Annotated[str, typer.Option(help="Only those activated for this segment.")] = "",
    group: Annotated[str, typer.Option(help="Only those in this group.")] = "",
    after: Annotated[str, typer.Option(help="Go on from this code.")] = "",
    limit: Annotated[int, typer.Option(help="At most this many, up to 1000.")] = 100,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """List clients by code."""
    wanted = {"search": search, "status": status, "segment": segment, "group": group, "after": after}
    answer = Remote(data_dir).call(
        "GET", f"/v1/clients?{urlencode(wanted | {'limit': limit}, errors='replace')}"
    )
    if as_json:
        say_json(answer)
        return
    say_table("Clients:", _COLUMNS, map(_row, answer["items"]))
    if not answer["items"]:
        say("There are none.")
    if answer["next"]:
        say(f"For more, add --after {answer['next']}")


@clients.command("show")
def show_client(client_id: Code, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Show one client. `pehra limits show` gives its limits."""
    _show(Remote(data_dir).call("GET", route("clients", client_id)), as_json=as_json)


@clients.command("create")
def create_client(
    client_id: Code,
    reason: Reason,
    segments: Annotated[str, typer.Option(help="With commas between.")] = "equity",
    group: Group = None,
    pan: Pan = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Add a client, under the firm's limits or a group's."""
    asked = {
        "client_id": client_id,
        "segments": names_in(segments.lower()),
        "group": group,
        "pan": pan_from(pan),
    }
    _show(Remote(data_dir).call("POST", "/v1/clients", asked | {"reason": reason}), as_json=as_json)


@clients.command("suspend")
def suspend(client_id: Code, reason: Reason, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Let a client only exit and cancel. Its resting orders stay."""
    _change(Remote(data_dir), client_id, {"status": "suspended", "reason": reason}, as_json=as_json)


@clients.command("block")
def block(client_id: Code, reason: Reason, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Apply a legal block: the client can only cancel, and CANNOT exit. Its resting orders stay."""
    _change(Remote(data_dir), client_id, {"status": "blocked", "reason": reason}, as_json=as_json)


@clients.command("reinstate")
def reinstate(client_id: Code, reason: Reason, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Let a suspended or blocked client trade again."""
    _change(Remote(data_dir), client_id, {"status": "active", "reason": reason}, as_json=as_json)


@clients.command("activate")
def activate(
    client_id: Code, segments: Segments, reason: Reason, data_dir: DataDir = None, as_json: AsJson = False
) -> None:
    """Activate segments."""
    asked = {"activate": names_in(" ".join(segments).lower()), "reason": reason}
    _change(Remote(data_dir), client_id, asked, as_json=as_json)


@clients.command("deactivate")
def deactivate(
    client_id: Code, segments: Segments, reason: Reason, data_dir: DataDir = None, as_json: AsJson = False
) -> None:
    """Deactivate segments. Positions in them can still be closed."""
    asked = {"deactivate": names_in(" ".join(segments).lower()), "reason": reason}
    _change(Remote(data_dir), client_id, asked, as_json=as_json)


def pan_from(option: str | None) -> str | None:
    return typer.prompt("PAN", hide_input=True, err=True).strip() if option == "-" else option


def _change(remote: Remote, client_id: str, asked: Mapping[str, object], *, as_json: bool) -> None:
    _show(remote.call("PATCH", route("clients", client_id), asked), as_json=as_json)


def _show(answer: Mapping[str, Any], *, as_json: bool) -> None:
    sign_offs.exit_if_waiting(answer, as_json=as_json)
    if as_json:
        say_json(answer)
    else:
        say_table("Client:", _COLUMNS, [_row(answer)])


def _row(client: Mapping[str, Any]) -> dict[str, object]:
    return {
        **client,
        "segments": ", ".join(client["segments"]),
        "PAN": "on record" if client["has_pan"] else "",
    }
