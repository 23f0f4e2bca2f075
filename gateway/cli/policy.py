"""`pehra policy`."""

from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.display import say
from gateway.cli.options import DataDir, Reason
from gateway.cli.remote import Remote, fail
from gateway.cli.sign_offs import exit_if_waiting

BUILD_SECONDS_MAX = 120.0

app = typer.Typer(
    help="Test and activate the firm's own controls.", no_args_is_help=True, rich_markup_mode=None
)


@app.command("test")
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


@app.command("activate")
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
    exit_if_waiting(answer)
    say(f"Revision {answer['revision']} is in force, with {len(answer['controls'])} controls.")
