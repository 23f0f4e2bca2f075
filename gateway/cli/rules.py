"""`pehra limits`, `pehra algos`, `pehra calendar` and `pehra policy`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from gateway.cli.display import say, say_json, say_table
from gateway.cli.options import AsJson, DataDir, Reason
from gateway.cli.remote import Remote, fail

BUILD_SECONDS_MAX = 120.0

_WHOLE_NUMBER = re.compile(r"[1-9]\d{0,17}|[1-9]\d?(,\d\d){0,6},\d{3}|[1-9]\d{0,2}(,\d{3}){1,5}", re.ASCII)
_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

limits = typer.Typer(help="Show and set limits.", no_args_is_help=True, rich_markup_mode=None)
algos = typer.Typer(help="Keep the registry of algos.", no_args_is_help=True, rich_markup_mode=None)
calendar = typer.Typer(help="Show and override market hours.", no_args_is_help=True, rich_markup_mode=None)
policy = typer.Typer(
    help="Test and activate the firm's own controls.", no_args_is_help=True, rich_markup_mode=None
)

Day = Annotated[str, typer.Argument(metavar="DATE", help="Such as 2027-01-26.")]
Segment = Annotated[str, typer.Argument(help="equity, derivatives, currency or commodity.")]
Venue = Annotated[str, typer.Argument(metavar="EXCHANGE", help="NSE, BSE or MCX.")]


@limits.command("show")
def show_limits(
    client_id: Annotated[str | None, typer.Argument(help="Without one, every layer is listed.")] = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Show the limits in force for a client, and who set each."""
    answer = Remote(data_dir).call(
        "GET", _path("clients", client_id, "limits") if client_id else "/v1/limits"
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


@limits.command("set")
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
    answer = Remote(data_dir).call("PATCH", _path("limits", *layer), {"limits": values, "reason": reason})
    if as_json:
        say_json(answer)
    else:
        say("Changed." if answer["limits"] else "Changed. This layer now sets nothing.")
        rows = (_limit_row(name, value) for name, value in answer["limits"].items())
        say_table("This layer now sets:", ("limit", "value"), rows)
        for note in answer["notes"]:
            say(f"Note: {note}")


@limits.command("assign")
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
    answer = Remote(data_dir).call("PATCH", _path("clients", client_id), asked | {"reason": reason})
    if as_json:
        say_json(answer)
    else:
        where = f"the group {answer['group']}" if answer["group"] else "no group"
        say(f"{client_id} is in {where}, and has {'a' if answer['has_pan'] else 'no'} PAN on record.")


@algos.command("list")
def list_algos(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """List the registered algos."""
    answer = Remote(data_dir).call("GET", "/v1/algos")
    if as_json:
        say_json(answer)
        return
    say(f"Generic IDs: {', '.join(f'{venue} {algo_id}' for venue, algo_id in answer['generic_ids'].items())}")
    columns = (
        "exchange",
        "algo_id",
        "owner",
        "box",
        "valid_from",
        "valid_to",
        "orders_per_second",
        "clients",
    )
    say_table("Registered:", columns, map(_with_clients_in_words, answer["items"]))


@algos.command("set")
def set_algo(
    exchange: Venue,
    algo_id: str,
    owner: Annotated[str, typer.Option(help="The client, provider or broker that registered it.")],
    box: Annotated[str, typer.Option(help="white or black.")],
    client: Annotated[list[str], typer.Option(help="A client that may use it. Repeat for each.")],
    valid_from: Annotated[str, typer.Option(metavar="DATE")],
    reason: Reason,
    valid_to: Annotated[str | None, typer.Option(metavar="DATE")] = None,
    orders_per_second: Annotated[int, typer.Option(help="For each client.")] = 10,
    data_dir: DataDir = None,
) -> None:
    """Register an algo, or replace its entry."""
    entry = {
        "owner": owner,
        "box": box.lower(),
        "clients": [name for each in client for name in _names_in(each)],
        "valid_from": valid_from,
        "valid_to": valid_to,
    }
    asked = entry | {"orders_per_second": orders_per_second, "reason": reason}
    Remote(data_dir).call("PUT", _path("algos", exchange.upper(), algo_id), asked)
    say(f"Registered {algo_id} on {exchange.upper()}.")


@algos.command("withdraw")
def withdraw_algo(exchange: Venue, algo_id: str, reason: Reason, data_dir: DataDir = None) -> None:
    """Remove an algo from the registry."""
    Remote(data_dir).call("DELETE", f"{_path('algos', exchange.upper(), algo_id)}?reason={quote(reason)}")
    say(f"Withdrew {algo_id} on {exchange.upper()}.")


@calendar.command("show")
def show_calendar(
    day: Annotated[str | None, typer.Argument(metavar="[DATE]")] = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Show each segment's hours on a date."""
    remote = Remote(data_dir)
    answer = remote.call("GET", f"/v1/calendar?date={_iso_date(day)}" if day else "/v1/calendar")
    if as_json:
        say_json(answer)
        return
    rows = []
    for segment, each in answer["segments"].items():
        hours = ", ".join(f"{phase['phase']} {phase['from']}-{phase['to']}" for phase in each["phases"] or ())
        rows.append(
            each
            | {"segment": segment, "hours": hours or ("not covered" if each["phases"] is None else "closed")}
        )
    say_table(f"{answer['date']}, in IST:", ("segment", "hours", "covered_until"), rows)
    # Only staff may read these.
    overrides = remote.try_call("GET", "/v1/calendar/overrides").get("items", ())
    coming = (each for each in overrides if each["date"] >= answer["date"])
    say_table("Overrides from this date on:", ("date", "segment", "opens", "closes", "reason"), coming)


@calendar.command("close")
def close_day(day: Day, segment: Segment, reason: Reason, data_dir: DataDir = None) -> None:
    """Close a segment for a day."""
    Remote(data_dir).call("PUT", _override_path(day, segment), {"reason": reason})
    say(f"The {segment.lower()} segment is closed on {day}.")


@calendar.command("open")
def open_day(
    day: Day, segment: Segment, opens: str, closes: str, reason: Reason, data_dir: DataDir = None
) -> None:
    """Give a segment one special session, from OPENS to CLOSES (HH:MM in IST)."""
    asked = {"opens": opens.zfill(5), "closes": closes.zfill(5), "reason": reason}
    Remote(data_dir).call("PUT", _override_path(day, segment), asked)
    say(f"The {segment.lower()} segment is open from {opens} to {closes} on {day}.")


@calendar.command("reset")
def reset_day(day: Day, segment: Segment, reason: Reason, data_dir: DataDir = None) -> None:
    """Remove an override."""
    Remote(data_dir).call("DELETE", f"{_override_path(day, segment)}?reason={quote(reason)}")
    say(f"The {segment.lower()} segment has its usual hours on {day}.")


@calendar.command("clock")
def move_clock(
    at: Annotated[str, typer.Argument(metavar="TIME", help="In IST, such as 2027-01-04T15:20.")],
    data_dir: DataDir = None,
) -> None:
    """Hold a demo's market at another time."""
    answer = Remote(data_dir).call("PUT", "/v1/demo/clock", {"at": at})
    say(f"The demo's market is held at {answer['market_time']}.")


@policy.command("test")
def check_policy(
    folder: Annotated[
        Path | None, typer.Argument(help="Without one, only Pehra's own pack is built.")
    ] = None,
) -> None:
    """Check and test a folder of controls. It needs no running gateway."""
    from gateway.errors import CannotStart
    from gateway.policy.firm import PackBroken, check_firm, read_folder
    from gateway.services.programs import default_cache_dir, ensure_programs

    try:
        cache_dir = default_cache_dir()
        report = check_firm(
            read_folder(folder) if folder else {}, ensure_programs(cache_dir) / "opa", cache_dir
        )
    except (PackBroken, CannotStart) as error:
        fail(str(error))
    say(f"The firm's controls: {', '.join(report.controls) or 'none'}. Tests passed: {report.tests_passed}.")
    say(f"With Pehra's own, they make revision {report.pack.revision}.")


@policy.command("activate")
def activate_policy(
    reason: Reason,
    folder: Annotated[Path | None, typer.Argument()] = None,
    none: Annotated[bool, typer.Option("--none", help="Remove all of the firm's controls.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Put a folder of controls in force, in place of the firm's present ones."""
    from gateway.policy.firm import PackBroken, read_folder

    if none == bool(folder):
        raise typer.BadParameter("give a folder, or --none")
    try:
        sources = read_folder(folder) if folder else {}
    except PackBroken as error:
        fail(str(error))
    if folder and not sources:
        fail(f"{folder} holds no .rego file. To remove the firm's controls, use --none.")
    answer = Remote(data_dir).call(
        "POST", "/v1/policy", {"sources": sources, "reason": reason}, BUILD_SECONDS_MAX
    )
    say(f"Revision {answer['revision']} is in force, with {len(answer['controls'])} controls.")


def _path(*parts: str | None) -> str:
    return "/v1/" + "/".join(quote(part or "", safe="") for part in parts)


def _override_path(day: str, segment: str) -> str:
    return _path("calendar", "overrides", _iso_date(day), segment.lower())


def _iso_date(day: str) -> str:
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", day, re.ASCII):
        raise typer.BadParameter(f"{day} should be a date with the year first, such as 2027-01-26")
    return day


def _names_in(text: str) -> list[str]:
    return re.findall(r"[^,;\s]+", text)


def _with_clients_in_words(algo: Mapping[str, list[str]]) -> dict[str, object]:
    return {**algo, "clients": ", ".join(algo["clients"])}


def _limit_row(name: str, value: object) -> dict[str, str]:
    """Sums of money, the only values with a decimal point, are grouped in lakhs and crores."""
    if isinstance(value, list):
        shown = ", ".join(value) or "none"
    elif isinstance(value, str) and "." in value:
        shown = "Rs " + re.sub(r"(?<=\d)(?=(\d\d)*\d{3}\.)", ",", value).removesuffix(".00")
    else:
        shown = "not set" if value is None else str(value).lower()
    return {"limit": name, "value": shown}


def _name_and_value(change: str) -> tuple[str, object]:
    name, equals, text = (part.strip() for part in change.partition("="))
    if not equals:
        raise typer.BadParameter(f"{change} should be NAME=VALUE")
    name = name.lower().replace("-", "_")
    if name == "restricted" and text:
        return name, _names_in(text)
    if _WHOLE_NUMBER.fullmatch(text):
        return name, int(text.replace(",", ""))
    return name, _SWITCHES.get(text.lower(), text.lower() or None)
