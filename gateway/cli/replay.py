"""`pehra policy replay` and `pehra policy shadow`."""

from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from gateway.cli.display import say, say_json, say_table
from gateway.cli.limits import name_and_value
from gateway.cli.options import AsJson, DataDir, Reason
from gateway.cli.policy import BUILD_SECONDS_MAX
from gateway.cli.remote import Remote, fail
from gateway.clock import in_ist

SHADOW = "/v1/policy/shadow"

app = typer.Typer(rich_markup_mode=None)
shadow = typer.Typer(
    help="Run a candidate beside the live policy.", no_args_is_help=True, rich_markup_mode=None
)
app.add_typer(shadow, name="shadow")

Folder = Annotated[Path | None, typer.Argument(help="Try these in place of the firm's own controls.")]
Current = Annotated[bool, typer.Option("--current", help="Try the pack that is in force now.")]
Shipped = Annotated[
    bool, typer.Option("--shipped", help="Try Pehra's own pack, with none of the firm's controls.")
]
Revision = Annotated[str | None, typer.Option(help="Try a stored revision.")]
Changes = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Try a limit. It may be repeated.")
]
Firm = Annotated[
    bool, typer.Option("--firm", help="Try the limits for the whole firm, which is the default.")
]
Group = Annotated[str | None, typer.Option(help="Try the limits for this group.")]


@app.command()
def replay(
    folder: Folder = None,
    current: Current = False,
    shipped: Shipped = False,
    revision: Revision = None,
    changes: Changes = None,
    firm: Firm = False,
    group: Group = None,
    client: Annotated[
        str | None, typer.Option(help="Only its decisions. Without --firm or --group, --set is for it too.")
    ] = None,
    since: Annotated[str | None, typer.Option("--from", help="A date or time, in IST by default.")] = None,
    to: Annotated[str | None, typer.Option(help="The last date or time.")] = None,
    examples: Annotated[int, typer.Option(help="How many decisions of each finding to list.")] = 100,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Decide recorded inputs again, under their recorded policy or a candidate.

    Exits with 1 if any could not be replayed, or if any changed under its recorded policy.
    """
    change = _change(changes, firm, group, client if changes and not (firm or group) else None)
    asked = _pack(folder, current, shipped, revision) | {"change": change}
    asked |= {"client_id": client, "from": since, "to": to, "examples": examples}
    report = Remote(data_dir, "compliance").call("POST", "/v1/policy/replays", asked, BUILD_SECONDS_MAX)
    if as_json:
        say_json(report)
    else:
        _say_report(report, is_what_if=report["what_if"])
    if report["failed"] or (report["changed"] and not report["what_if"]):
        raise typer.Exit(1)


@shadow.command("start")
def start_shadow(
    reason: Reason,
    folder: Folder = None,
    current: Current = False,
    shipped: Shipped = False,
    revision: Revision = None,
    changes: Changes = None,
    firm: Firm = False,
    group: Group = None,
    client: Annotated[str | None, typer.Option(help="Try the limits for this client.")] = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Judge every decision from now on under a candidate as well."""
    asked = _pack(folder, current, shipped, revision)
    asked |= {"change": _change(changes, firm, group, client), "reason": reason}
    _say_shadow(
        Remote(data_dir, "compliance").call("POST", SHADOW, asked, BUILD_SECONDS_MAX), as_json=as_json
    )


@shadow.command("show")
def show_shadow(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Show the latest shadow's results."""
    _say_shadow(Remote(data_dir, "compliance").call("GET", SHADOW), as_json=as_json)


@shadow.command("stop")
def stop_shadow(reason: Reason, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Stop the shadow. Its results can be read until the next one starts."""
    path = f"{SHADOW}?{urlencode({'reason': reason}, errors='replace')}"
    _say_shadow(Remote(data_dir, "compliance").call("DELETE", path), as_json=as_json)


def _pack(folder: Path | None, current: bool, shipped: bool, revision: str | None) -> dict[str, Any]:
    if bool(folder) + current + shipped + bool(revision) > 1:
        raise typer.BadParameter("give only one of a folder, --current, --shipped and --revision")
    if folder is None:
        return {"controls": {} if shipped else None, "current": current, "revision": revision}
    from gateway.policy.firm import PackBroken, read_folder

    try:
        return {"controls": read_folder(folder)}
    except PackBroken as error:
        fail(str(error))


def _change(
    changes: list[str] | None, firm: bool, group: str | None, client: str | None
) -> dict[str, Any] | None:
    if firm + bool(group) + bool(client) > bool(changes):
        raise typer.BadParameter("give --set with at most one of --firm, --group and --client")
    if not changes:
        return None
    limits = dict(map(name_and_value, changes))
    if len(limits) != len(changes):
        raise typer.BadParameter("a limit is named twice")
    layer = "group" if group else "client" if client else "firm"
    return {"layer": layer, "subject": group or client, "limits": limits}


def _say_shadow(results: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        say_json(results)
        return
    say(
        f"The shadow is {results['state']}. {results['started_by']} started it at {in_ist(results['started_at'])} IST."
    )
    if results["revision"]:
        say(f"Its pack is revision {results['revision']}.")
    if change := results["change"]:
        limits = " ".join(
            f"{name}={'' if value is None else value}" for name, value in change["limits"].items()
        )
        say(f"Its limits, for {change.get('subject') or 'the firm'}: {limits}")
    if results["problem"]:
        say(f"It cannot count now: {results['problem']}")
    _say_report(results, is_what_if=True)


def _say_report(report: dict[str, Any], *, is_what_if: bool) -> None:
    say(
        f"Replayed {report['replayed']:,} decisions: {report['agreed']:,} agreed, {report['flipped']:,} "
        f"{'would flip' if is_what_if else 'flipped'}, and {report['reasons_changed']:,} differ only in their reasons."
    )
    for name, meaning in (
        ("unjudged", "Not judged, for lack of a fact"),
        ("failed", "Could not be replayed"),
        ("without_input", "Denied before policy, so with no input to replay"),
    ):
        if report[name]:
            say(f"{meaning}: {report[name]:,}.")
    if is_what_if:
        say("Each decision is judged alone, on its recorded facts. A flip does not alter later books.")
    say_table("Flips by client and reason:", ("client_id", "was", "now", "code", "count"), report["flips"])
    for name, title, column in (
        ("missing_facts", "Missing facts:", "fact"),
        ("problems", "Problems:", "problem"),
    ):
        say_table(
            title, (column, "count"), ({column: key, "count": count} for key, count in report[name].items())
        )
    columns = ("at_IST", "decision_id", "client_id", "symbol", "finding", "was", "now")
    say_table("Decisions:", columns, map(_example_row, report["examples"]))
    if unlisted := report["changed"] + report["unjudged"] + report["failed"] - len(report["examples"]):
        say(f"{unlisted:,} more are counted above and not listed.")


def _example_row(example: dict[str, Any]) -> dict[str, Any]:
    lacking = example["missing_facts"] and f"needs {', '.join(example['missing_facts'])}"
    return example | {
        "at_IST": example["at"] and in_ist(example["at"]),
        "finding": example["finding"].replace("_", " "),
        "was": " ".join([example["was"], *example["was_codes"]]),
        "now": lacking or " ".join([example["now"], *example["now_codes"]]),
    }
