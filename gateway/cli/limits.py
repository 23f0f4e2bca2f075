"""`pehra limits`."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import typer

from gateway.cli.clients import Group, Pan, pan_from
from gateway.cli.display import say, say_json, say_table
from gateway.cli.options import AsJson, DataDir, Reason
from gateway.cli.remote import Remote, route
from gateway.cli.sign_offs import exit_if_waiting
from gateway.clock import in_ist
from gateway.rules.typed import limit_from

ForFirm = Annotated[bool, typer.Option("--firm", help="In the whole firm's layer.")]
ForGroup = Annotated[str | None, typer.Option(help="In this group's layer.")]
ForClient = Annotated[str | None, typer.Option(help="In this client's layer.")]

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
        rows = [each | {"limit": name} for name, each in answer.items()]
        _say_limits(f"In force for {client_id}:", ("limit", "value", "set_by"), rows)
    else:
        layers = [{"layer": "default", "limits": answer["defaults"]}, *answer["items"]]
        rows = [row for layer in layers for row in _layer_rows(layer)]
        _say_limits("Limits:", ("layer", "subject", "limit", "value"), rows)
        groups = ({"group": name, "clients": ", ".join(ids)} for name, ids in answer["groups"].items())
        say_table("Groups:", ("group", "clients"), groups)


@app.command("set")
def set_limits(
    changes: Annotated[
        list[str], typer.Argument(metavar="NAME=VALUE...", help="Such as exposure=20lakh. NAME= removes one.")
    ],
    reason: Reason,
    firm: ForFirm = False,
    group: ForGroup = None,
    client: ForClient = None,
    until: Annotated[
        str | None,
        typer.Option(help="Only until this date's end, or this time, such as 2027-01-04T15:30 (IST)."),
    ] = None,
    duration: Annotated[str | None, typer.Option("--for", help="Only for this long: 90m, 2h or 3d.")] = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Change limits in one layer, for good or for a time."""
    path, values = _layer_path(firm, group, client), dict(map(name_and_value, changes))
    if len(values) != len(changes):
        raise typer.BadParameter("a limit is named twice")
    asked = {"limits": values, "until": until, "duration": duration, "reason": reason}
    _show_layer(Remote(data_dir).call("PATCH", path, asked), as_json=as_json)


@app.command("end")
def end_temporary(
    names: Annotated[list[str], typer.Argument(metavar="NAME...")],
    reason: Reason,
    firm: ForFirm = False,
    group: ForGroup = None,
    client: ForClient = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """End temporary limits early."""
    path, asked = (
        _layer_path(firm, group, client),
        {"end_temporary": list(map(_name, names)), "reason": reason},
    )
    _show_layer(Remote(data_dir).call("PATCH", path, asked), as_json=as_json)


@app.command("assign")
def assign_client(
    client_id: str,
    reason: Reason,
    group: Group = None,
    no_group: Annotated[bool, typer.Option("--no-group", help="Take it out of its group.")] = False,
    pan: Pan = None,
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
    if pan:
        asked["pan"] = pan_from(pan)
    answer = Remote(data_dir).call("PATCH", route("clients", client_id), asked | {"reason": reason})
    exit_if_waiting(answer, as_json=as_json)
    if as_json:
        say_json(answer)
    else:
        where = f"the group {answer['group']}" if answer["group"] else "no group"
        say(f"{client_id} is in {where}, and has {'a' if answer['has_pan'] else 'no'} PAN on record.")


def _layer_path(firm: bool, group: str | None, client: str | None) -> str:
    if firm + bool(group) + bool(client) != 1:
        raise typer.BadParameter("give one of --firm, --group and --client")
    return route("limits", *(("firm",) if firm else ("group", group) if group else ("client", client)))


def _show_layer(answer: Mapping[str, Any], *, as_json: bool) -> None:
    for note in () if as_json else answer["notes"]:
        say(f"Note: {note}")
    exit_if_waiting(answer, as_json=as_json)
    if as_json:
        say_json(answer)
        return
    rows = _layer_rows(answer)
    say("Changed." if rows else "Changed. This layer now sets nothing.")
    _say_limits("This layer now sets:", ("limit", "value"), rows)


def _layer_rows(layer: Mapping[str, Any]) -> list[dict[str, Any]]:
    permanent = [{"limit": name, "value": value} for name, value in layer["limits"].items()]
    return [{**layer, **each} for each in (*layer.get("temporary", ()), *permanent)]


def _say_limits(title: str, columns: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> None:
    from gateway.rules.wording import value_in_words

    shown = (
        {
            **each,
            "value": value_in_words(each["value"]),
            "until": f"{in_ist(each['until'])} IST" if "until" in each else "",
        }
        for each in rows
    )
    say_table(title, (*columns, "until") if any("until" in each for each in rows) else columns, shown)


def _name(typed: str) -> str:
    return typed.lower().replace("-", "_")


def name_and_value(change: str) -> tuple[str, object]:
    name, equals, text = (part.strip() for part in change.partition("="))
    if not equals:
        raise typer.BadParameter(f"{change} should be NAME=VALUE")
    return _name(name), limit_from(_name(name), text)
