"""`pehra search` and `pehra summary`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from gateway.cli.display import say, say_json, say_table
from gateway.cli.options import AsJson, DataDir, Reason
from gateway.cli.remote import Remote

# A file that has to be built whole is silent until it is ready.
WAIT_SECONDS = 3_600.0

app = typer.Typer(rich_markup_mode=None)

_DATES = "Such as 2027-01-04, '4 Jan 2027 9:15' or yesterday. In IST, and inclusive."
Since = Annotated[str | None, typer.Option("--from", help=_DATES)]
Until = Annotated[str | None, typer.Option("--to", help="Likewise. A date covers its whole day.")]
Text = Annotated[str | None, typer.Option()]
Out = Annotated[Path | None, typer.Option(help="Export all that match to a .csv, .xlsx or .jsonl file.")]

_SHOWN = ("time_ist", "client_id", "verdict", "op", "symbol", "side", "quantity", "price", "codes")


class Summary(StrEnum):
    DENIALS = "denials"
    BUSIEST_SECOND = "busiest-second"
    ORDER_TO_TRADE = "order-to-trade"
    TURNOVER = "turnover"


@app.command()
def search(
    any_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="An ID or number of any kind.")] = None,
    since: Since = None,
    until: Until = None,
    client: Text = None,
    symbol: Text = None,
    verdict: Annotated[str | None, typer.Option(help="allow, deny or hold.")] = None,
    code: Annotated[str | None, typer.Option(help="A reason code.")] = None,
    algo: Text = None,
    strategy: Text = None,
    key: Annotated[str | None, typer.Option(help="An API key's ID, or an idempotency key.")] = None,
    trace: Text = None,
    caller_trace: Text = None,
    order: Annotated[str | None, typer.Option(help="Pehra's order ID.")] = None,
    broker_order: Text = None,
    exchange_order: Text = None,
    trade: Text = None,
    limit: Annotated[int, typer.Option(help="How many to show: 1,000 at most.")] = 50,
    cursor: Annotated[str | None, typer.Option(help="Go on from where the last page ended.")] = None,
    out: Out = None,
    reason: Reason = "",
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Find decisions, newest first, or export them."""
    filters = {
        "id": any_id,
        "from": since,
        "to": until,
        "client_id": client,
        "symbol": symbol,
        "verdict": verdict,
        "code": code,
        "algo_id": algo,
        "strategy_id": strategy,
        "key": key,
        "trace_id": trace,
        "caller_trace_id": caller_trace,
        "order_id": order,
        "broker_order_id": broker_order,
        "exchange_order_id": exchange_order,
        "trade_id": trade,
    }
    remote = Remote(data_dir, "compliance")
    if out:
        save(remote, "/v1/exports/decisions", filters | {"reason": reason or None}, out, as_json=as_json)
        return
    page = _get(remote, "/v1/decisions", filters | {"limit": str(limit), "cursor": cursor})
    if as_json:
        say_json(page)
        return
    _show("Decisions:", (*_SHOWN, "order_id", "decision_id"), list(map(_decision_row, page["items"])))
    if page["next"]:
        say(f"There are more. Add --cursor {page['next']}, or export them all with --out.")


@app.command()
def summary(
    name: Summary,
    since: Since = None,
    until: Until = None,
    client: Text = None,
    symbol: Text = None,
    algo: Text = None,
    daily: Annotated[bool, typer.Option("--daily", help="A row for each day.")] = False,
    out: Out = None,
    reason: Reason = "",
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Show denials by reason, or each client's busiest second, order-to-trade ratio or turnover."""
    filters = {"from": since, "to": until, "client_id": client, "symbol": symbol, "algo_id": algo}
    filters["daily"] = "true" if daily else None
    remote = Remote(data_dir, "compliance")
    if out:
        save(remote, f"/v1/exports/{name}", filters | {"reason": reason or None}, out, as_json=as_json)
        return
    answer = _get(remote, f"/v1/summaries/{name}", filters)
    if as_json:
        say_json(answer)
    else:
        _show(f"{name.capitalize()}:", tuple(next(iter(answer["items"]), ())), answer["items"])


def save(
    remote: Remote,
    path: str,
    filters: dict[str, str | None],
    out: Path,
    *,
    as_json: bool,
    forms: tuple[str, ...] = ("csv", "xlsx", "jsonl"),
) -> None:
    if (form := out.suffix[1:].lower()) not in forms:
        raise typer.BadParameter(f"the name should end in .{' or .'.join(forms)}", param_hint="--out")
    size = remote.download("GET", _address(path, filters | {"format": form}), out, timeout=WAIT_SECONDS)
    if as_json:
        say_json({"file": str(out), "bytes": size})
    else:
        say(f"Wrote {out} ({size:,} bytes).")


def _get(remote: Remote, path: str, filters: dict[str, str | None]) -> dict[str, Any]:
    return remote.call("GET", _address(path, filters), timeout=WAIT_SECONDS)


def _address(path: str, filters: dict[str, str | None]) -> str:
    # As from an unset shell variable. The gateway would take it for no filter, and give every client's records.
    if empty := [name for name, value in filters.items() if value == ""]:
        raise typer.BadParameter(f"`{empty[0]}` is empty. Give it a value, or leave it out.")
    given = {name: value for name, value in filters.items() if value is not None}
    return f"{path}?{urlencode(given, errors='replace')}"


def _show(title: str, columns: tuple[str, ...], rows: list[dict[str, Any]]) -> None:
    if rows:
        say_table(title, columns, rows)
    else:
        say("Nothing matches.")


def _decision_row(decision: dict[str, Any]) -> dict[str, Any]:
    from datetime import datetime

    from brokers.zone import IST

    args = decision["args"] or {}
    return decision | {
        "time_ist": f"{datetime.fromisoformat(decision['at']).astimezone(IST):%Y-%m-%d %H:%M:%S.%f}"[:-3],
        "side": args.get("side"),
        "quantity": args.get("quantity"),
        "price": args.get("limit_price"),
        "codes": " ".join(decision["codes"]),
    }
