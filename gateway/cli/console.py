"""`pehra console`, and `pehra traffic`, which gives a demo's console something to show."""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

from gateway.cli.display import say
from gateway.cli.options import DataDir
from gateway.cli.remote import Remote, fail
from gateway.cli.whereabouts import Whereabouts, folders_to_try, in_folder, read_object

# A demo that has just started tells its story first, and other orders would muddle it.
STORY_SECONDS = 10

app = typer.Typer(rich_markup_mode=None)


@app.command()
def console(
    who: Annotated[
        str, typer.Option("--as", help="In a demo: whose console, such as risk2 or trader.")
    ] = "risk",
    data_dir: DataDir = None,
) -> None:
    """Print a one-time link that opens the console as you."""
    remote = Remote(data_dir, who)
    say(remote.whereabouts.url.rstrip("/") + remote.call("POST", "/v1/console-links")["path"])


@app.command()
def traffic(
    pace: Annotated[int, typer.Option(min=1, max=300, help="About how many requests a minute.")] = 90,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after about this many.")] = None,
    wait: Annotated[int, typer.Option(min=0, max=3_600, help="Seconds to wait for the demo to start.")] = 0,
    data_dir: DataDir = None,
) -> None:
    """Keep sample orders and quotes moving in a demo, until Ctrl-C or until the demo stops.

    It takes its address and tokens from the demo's folder alone, and never from PEHRA_URL or PEHRA_TOKEN.
    """
    import itertools
    import random
    from contextlib import closing, suppress

    from gateway.client.answers import Unreachable
    from gateway.demo.traffic import Traffic
    from gateway.staff.files import trusting_only

    found, facts = _ready_demo(folders_to_try(data_dir)[-1], time.monotonic() + wait)
    tls, draw = trusting_only(found.certificate) if found.certificate else None, random.Random()  # noqa: S311
    say(f"Sending sample traffic to the demo at {found.url}. Stop it with Ctrl-C.")
    with closing(Traffic(facts, tls, draw)) as sample, suppress(KeyboardInterrupt):
        try:
            for _ in itertools.islice(itertools.count(), count):
                sample.step()
                time.sleep(draw.uniform(0.2, 1.8) * 60 / pace)
        except Unreachable as gone:
            say(f"The demo has stopped. {gone}")
    say(", ".join(f"{number} {status}" for status, number in sample.answers.most_common()))


def _ready_demo(folder: Path, deadline: float) -> tuple[Whereabouts, dict[str, Any]]:
    has_waited = False
    while True:
        found = in_folder(folder)
        if found and not found.is_demo:
            fail(f"The gateway in {folder} is a real one. Sample traffic goes only to a demo.")
        if found and (facts := read_object(folder / "demo.json")):
            time.sleep(STORY_SECONDS if has_waited else 0)
            return found, facts
        if time.monotonic() >= deadline:
            fail(f"No demo is ready in {folder}. Start one with `pehra demo`, or give --data-dir.")
        has_waited = True
        time.sleep(1)
