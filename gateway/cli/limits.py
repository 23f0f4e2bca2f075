"""`pehra limits`."""

import re
from typing import Annotated

import typer

from brokers.money import to_money
from gateway.cli.display import say, say_json, say_table
from gateway.cli.options import AsJson, DataDir, Reason, names_in
from gateway.cli.remote import Remote, route
from gateway.money import format_rupees

_WHOLE_NUMBER = re.compile(r"[1-9]\d{0,17}|[1-9]\d?(,\d\d){0,6},\d{3}|[1-9]\d{0,2}(,\d{3}){1,5}", re.ASCII)
_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

app = typer.Typer(help="Show and set limits.", no_args_is_help=True, rich_markup_mode=None)


@app.command("show")
def show_limits(
    client_id: Annotated[str | None, typer.Argument(help="Without one, every layer is listed.")] = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Show the limits in force for a client, and who set each."""
    answer = Remote(data_dir).call(
        "GET", route("clients", client_id, "limits") if client_id else "/v1/limits"
    )
    if as_json:
        say_json(answer)
    elif client_id:
        say_table(
            f"In force for {client_id}:",
            ("limit", "value", "set_by"),
            (each | _limit_row(name, each["value"]) for name, each in answer.items()),
        )
    else:
        layers = [{"layer": "default", "limits": answer["defaults"]}, *answer["items"]]
        rows = (each | _limit_row(name, value) for each in layers for name, value in each["limits"].items())
        say_table("Limits:", ("layer", "subject", "limit", "value"), rows)
        groups = ({"group": name, "clients": ", ".join(ids)} for name, ids in answer["groups"].items())
        say_table("Groups:", ("group", "clients"), groups)


@app.command("set")
def set_limits(
    changes: Annotated[
        list[str], typer.Argument(metavar="NAME=VALUE...", help="Such as exposure=20lakh. NAME= removes one.")
    ],
    reason: Reason,
    firm: Annotated[bool, typer.Option("--firm", help="Set them for the whole firm.")] = False,
    group: Annotated[str | None, typer.Option(help="Set them for this group.")] = None,
    client: Annotated[str | None, typer.Option(help="Set them for this client.")] = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Change limits in one layer."""
    if firm + bool(group) + bool(client) != 1:
        raise typer.BadParameter("give one of --firm, --group and --client")
    values = dict(map(_name_and_value, changes))
    if len(values) != len(changes):
        raise typer.BadParameter("a limit is named twice")
    layer = ("firm",) if firm else ("group", group) if group else ("client", client)
    answer = Remote(data_dir).call("PATCH", route("limits", *layer), {"limits": values, "reason": reason})
    if as_json:
        say_json(answer)
    else:
        say("Changed." if answer["limits"] else "Changed. This layer now sets nothing.")
        rows = (_limit_row(name, value) for name, value in answer["limits"].items())
        say_table("This layer now sets:", ("limit", "value"), rows)
        for note in answer["notes"]:
            say(f"Note: {note}")


@app.command("assign")
def assign_client(
    client_id: str,
    reason: Reason,
    group: Annotated[str | None, typer.Option(help="Put the client in this group.")] = None,
    no_group: Annotated[bool, typer.Option("--no-group", help="Take it out of its group.")] = False,
    pan: Annotated[
        str | None, typer.Option(help="Its PAN, or - to be asked, which keeps it out of the shell's history.")
    ] = None,
    no_pan: Annotated[bool, typer.Option("--no-pan", help="Forget its PAN.")] = False,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Set a client's group or PAN. Accounts with one PAN cannot trade against each other."""
    asked: dict[str, str | None] = {}
    for name, value, clear in (("group", group, no_group), ("pan", pan, no_pan)):
        if value is not None and clear:
            raise typer.BadParameter(f"give --{name} or --no-{name}, not both")
        if value is not None or clear:
            asked[name] = value
    if not asked:
        raise typer.BadParameter("give --group, --no-group, --pan or --no-pan")
    if pan == "-":
        asked["pan"] = typer.prompt("PAN", hide_input=True, err=True).strip()
    answer = Remote(data_dir).call("PATCH", route("clients", client_id), asked | {"reason": reason})
    if as_json:
        say_json(answer)
    else:
        where = f"the group {answer['group']}" if answer["group"] else "no group"
        say(f"{client_id} is in {where}, and has {'a' if answer['has_pan'] else 'no'} PAN on record.")


def _limit_row(name: str, value: object) -> dict[str, str]:
    """Sums of money, the only values with a decimal point, are grouped in lakhs and crores."""
    if isinstance(value, list):
        shown = ", ".join(value) or "none"
    elif isinstance(value, str) and "." in value:
        shown = format_rupees(to_money(value)).removesuffix(".00")
    else:
        shown = "not set" if value is None else str(value).lower()
    return {"limit": name, "value": shown}


def _name_and_value(change: str) -> tuple[str, object]:
    name, equals, text = (part.strip() for part in change.partition("="))
    if not equals:
        raise typer.BadParameter(f"{change} should be NAME=VALUE")
    name = name.lower().replace("-", "_")
    if name == "restricted" and text:
        return name, names_in(text)
    if _WHOLE_NUMBER.fullmatch(text):
        return name, int(text.replace(",", ""))
    return name, _SWITCHES.get(text.lower(), text.lower() or None)
