"""`pehra ips` and `pehra families`."""

from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from gateway.cli.display import say, say_json, say_table
from gateway.cli.options import AsJson, DataDir, Reason
from gateway.cli.remote import Remote, route
from gateway.clock import in_ist

addresses = typer.Typer(
    help="Keep clients' static IP addresses.", no_args_is_help=True, rich_markup_mode=None
)
families = typer.Typer(help="Let a family share an address.", no_args_is_help=True, rich_markup_mode=None)


@addresses.command()
def show(client: str, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Show the addresses from which a client may order."""
    _say_addresses(Remote(data_dir).call("GET", route("clients", client, "static-ips")), as_json)


@addresses.command("set")
def set_addresses(
    client: str,
    primary: str,
    reason: Reason,
    secondary: Annotated[str | None, typer.Argument()] = None,
    exception: Annotated[
        bool, typer.Option("--exception", help="As risk, allow a second change this week.")
    ] = False,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Replace a client's addresses. New ones can be added once a week."""
    asked = {"primary": primary, "secondary": secondary, "exception": exception, "reason": reason}
    _say_addresses(Remote(data_dir).call("PUT", route("clients", client, "static-ips"), asked), as_json)


@addresses.command()
def clear(client: str, reason: Reason, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Remove a client's addresses. It then cannot order or cancel."""
    asked = {"primary": None, "reason": reason}
    _say_addresses(Remote(data_dir).call("PUT", route("clients", client, "static-ips"), asked), as_json)


@families.command("list")
def list_families(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """List the declared families."""
    answer = Remote(data_dir).call("GET", "/v1/families")
    if as_json:
        say_json(answer)
    elif answer["items"]:
        rows = (each | {"clients": ", ".join(each["clients"])} for each in answer["items"])
        say_table("Families:", ("name", "clients"), rows)
    else:
        say("There are no families.")


@families.command("set")
def set_family(
    name: str,
    clients: list[str],
    request: Annotated[str, typer.Option(help="Where the clients' written or confirmed request is kept.")],
    reason: Reason,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Declare a family, or replace its members."""
    asked = {"clients": clients, "request": request, "reason": reason}
    family = Remote(data_dir).call("PUT", route("families", name), asked)
    say_json(family) if as_json else say(f"{', '.join(family['clients'])} may now share addresses.")


@families.command()
def dissolve(name: str, reason: Reason, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """End a family whose members no longer share an address."""
    family = Remote(data_dir).call("DELETE", f"{route('families', name)}?{urlencode({'reason': reason})}")
    say_json(family) if as_json else say(f"Dissolved {name}.")


def _say_addresses(found: dict[str, Any], as_json: bool) -> None:
    if as_json:
        say_json(found)
        return
    for name in ("primary", "secondary", "family"):
        say(f"{name.title() + ':':<11}{found[name] or 'none'}")
    if found["next_change_at"]:
        say(f"The next new address can be added from {in_ist(found['next_change_at'])} IST.")
