"""`pehra calendar`."""

import re
from typing import Annotated
from urllib.parse import quote

import typer

from gateway.cli.display import say, say_json, say_table
from gateway.cli.options import AsJson, DataDir, Reason
from gateway.cli.remote import Remote, route

Day = Annotated[str, typer.Argument(metavar="DATE", help="Such as 2027-01-26.")]
Segment = Annotated[str, typer.Argument(help="equity, derivatives, currency or commodity.")]

app = typer.Typer(help="Show and override market hours.", no_args_is_help=True, rich_markup_mode=None)


@app.command("show")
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


@app.command("close")
def close_day(day: Day, segment: Segment, reason: Reason, data_dir: DataDir = None) -> None:
    """Close a segment for a day."""
    Remote(data_dir).call("PUT", _override_path(day, segment), {"reason": reason})
    say(f"The {segment.lower()} segment is closed on {day}.")


@app.command("open")
def open_day(
    day: Day, segment: Segment, opens: str, closes: str, reason: Reason, data_dir: DataDir = None
) -> None:
    """Give a segment one special session, from OPENS to CLOSES (HH:MM in IST)."""
    asked = {"opens": opens.zfill(5), "closes": closes.zfill(5), "reason": reason}
    Remote(data_dir).call("PUT", _override_path(day, segment), asked)
    say(f"The {segment.lower()} segment is open from {opens} to {closes} on {day}.")


@app.command("reset")
def reset_day(day: Day, segment: Segment, reason: Reason, data_dir: DataDir = None) -> None:
    """Remove an override."""
    Remote(data_dir).call("DELETE", f"{_override_path(day, segment)}?reason={quote(reason)}")
    say(f"The {segment.lower()} segment has its usual hours on {day}.")


@app.command("clock")
def move_clock(
    at: Annotated[str, typer.Argument(metavar="TIME", help="In IST, such as 2027-01-04T15:20.")],
    data_dir: DataDir = None,
) -> None:
    """Hold a demo's market at another time."""
    answer = Remote(data_dir).call("PUT", "/v1/demo/clock", {"at": at})
    say(f"The demo's market is held at {answer['market_time']}.")


def _override_path(day: str, segment: str) -> str:
    return route("calendar", "overrides", _iso_date(day), segment.lower())


def _iso_date(day: str) -> str:
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", day, re.ASCII):
        raise typer.BadParameter(f"{day} should be a date with the year first, such as 2027-01-26")
    return day
