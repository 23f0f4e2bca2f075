"""The commands. Each imports what it needs only when run, so that help and a kill start quickly."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gateway.cli import (
    accounts,
    agent,
    alerts,
    algos,
    approvals,
    audit,
    backup,
    calendar,
    cancel,
    candles,
    clients,
    console,
    feeds,
    gtt,
    keys,
    limits,
    migrate,
    pack,
    policy,
    replay,
    search,
    staff,
    strategies,
    why,
)
from gateway.cli.options import AsJson, DataDir, Reason

app = typer.Typer(
    help="Pehra, a fail-closed order gateway for Indian markets.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 120},
    # A traceback's local variables can hold tokens.
    pretty_exceptions_enable=False,
)
app.add_typer(limits.app, name="limits")
app.add_typer(algos.app, name="algos")
app.add_typer(calendar.app, name="calendar")
policy.app.add_typer(replay.app)
app.add_typer(policy.app, name="policy")
audit.app.add_typer(pack.app)
app.add_typer(audit.app, name="audit")
for subject in (
    *(accounts, feeds, strategies, candles, gtt, cancel, search, why, backup, migrate),
    *(staff, keys, clients, approvals, alerts, agent, console),
):
    app.add_typer(subject.app)

Port = Annotated[
    int | None, typer.Option(help="The port to serve on: 8400 by default, or 0 for any free one.")
]


class Scope(StrEnum):
    GLOBAL = "global"
    CLIENT = "client"
    ALGO = "algo"
    API_KEY = "api_key"
    INSTRUMENT = "instrument"


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"pehra {version('pehra')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    pass


@app.command()
def up(
    demo: Annotated[bool, typer.Option("--demo", help="Add the simulated broker and sample data.")] = False,
    data_dir: DataDir = None,
    port: Port = None,
    host: Annotated[str | None, typer.Option(help="The address to serve on: 127.0.0.1 by default.")] = None,
) -> None:
    """Run the gateway until it gets SIGTERM or Ctrl-C."""
    from gateway.cli.up import run_gateway

    run_gateway(demo=demo, story=False, data_dir=data_dir, port=port, host=host)


@app.command()
def demo(data_dir: DataDir = None, port: Port = None) -> None:
    """Run a demo gateway, play a short story of orders through it, and keep serving."""
    from gateway.cli.up import run_gateway

    run_gateway(demo=True, story=True, data_dir=data_dir, port=port)


@app.command()
def token(
    name: Annotated[str, typer.Argument(help="Such as agent, trader, compliance, risk or admin.")],
    data_dir: DataDir = None,
) -> None:
    """Print one of a demo's tokens."""
    from gateway.cli.remote import demo_token

    typer.echo(demo_token(name, data_dir))


@app.command()
def kill(
    scope: Scope,
    reason: Reason,
    target: Annotated[
        str | None, typer.Argument(help="A client, algo or key ID, or EXCHANGE:SYMBOL.")
    ] = None,
    exits_only: Annotated[
        bool, typer.Option("--exits-only", help="Let orders that close positions through.")
    ] = False,
    cancel_exits: Annotated[
        bool, typer.Option("--cancel-exits", help="Also cancel resting protective exits.")
    ] = False,
    wait: Annotated[
        float, typer.Option(min=0, help="Seconds to wait for the broker to confirm the cancels.")
    ] = 30,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Stop new orders in a scope, and cancel its resting orders that add risk.

    Exits with 2 on bad usage, 1 if no kill was engaged, and 3 if it was but cancels remain.
    """
    from gateway.cli import kills
    from gateway.cli.remote import Remote

    if (scope is Scope.GLOBAL) == bool(target):
        raise typer.BadParameter("a global kill takes no target, and every other scope needs one")
    mode = "exits_only" if exits_only else "freeze"
    asked = {
        "scope": scope.value,
        "target": target,
        "mode": mode,
        "reason": reason,
        "cancel_exits": cancel_exits,
    }
    kills.engage(Remote(data_dir), asked, wait, as_json=as_json)


@app.command()
def lift(kill_id: str, reason: Reason, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Lift a kill switch."""
    from gateway.cli import kills
    from gateway.cli.remote import Remote

    kills.lift(Remote(data_dir), kill_id, reason, as_json=as_json)


@app.command()
def status(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Show readiness, engaged kills, and what needs a person. Exits with 3 if orders cannot pass."""
    from gateway.cli.remote import Remote
    from gateway.cli.status import show_status

    show_status(Remote(data_dir), as_json=as_json)


@app.command()
def square_off(
    client_id: str,
    reason: Reason,
    protection_bps: Annotated[
        int, typer.Option(help="How far through the last price the limit is set.")
    ] = 100,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Cancel a client's working orders, then close its positions. Exits with 3 if it is not flat."""
    from gateway.cli import kills
    from gateway.cli.remote import Remote

    asked = {"client_id": client_id, "reason": reason, "protection_bps": protection_bps}
    kills.square_off(Remote(data_dir), asked, as_json=as_json)


@app.command()
def load(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", exists=True, dir_okay=False)],
    check: Annotated[
        bool, typer.Option("--check", help="Only read each file. It needs no running gateway.")
    ] = False,
    preview: Annotated[
        bool, typer.Option("--preview", help="Show what would change, and load nothing.")
    ] = False,
    symbol: Annotated[str, typer.Option(help="For a price history that names no symbol.")] = "",
    allow_shrink: Annotated[
        bool, typer.Option("--allow-shrink", help="Load a list that has halved.")
    ] = False,
    reason: Reason = "",
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Load the exchange's and brokers' reference files. Exits with 1 if any is refused."""
    from gateway.cli import load as loading
    from gateway.cli.remote import Remote

    if symbol and len(files) > 1:
        raise typer.BadParameter("--symbol names one file's symbol, so give one file")
    if check:
        loading.check(files, as_json=as_json)
        return
    options = {"preview": preview, "symbol": symbol, "allow_shrink": allow_shrink, "reason": reason}
    loading.load(Remote(data_dir), files, options, as_json=as_json)


@app.command()
def loaded(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """List the reference data that is loaded, and whether each is current."""
    from gateway.cli.load import list_loaded
    from gateway.cli.remote import Remote

    list_loaded(Remote(data_dir), as_json=as_json)


@app.command()
def drill(
    short: Annotated[bool, typer.Option("--short", help="Run a few scenarios, in about a minute.")] = False,
    only: Annotated[
        list[str] | None, typer.Option(help="Run the scenarios whose name holds this text.")
    ] = None,
    broker: Annotated[
        list[str] | None,
        typer.Option(help="Use only this broker. Repeat it for a mix. By default, all four."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Chooses the traffic.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Prove the guarantees under faults, on a scratch gateway. Exits with 1 on any breach."""
    from gateway.drill.command import run_drill

    raise typer.Exit(
        run_drill(short=short, only=only or [], seed=seed, as_json=as_json, brokers=broker or [])
    )
