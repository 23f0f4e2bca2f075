"""Output for people. Whatever came from a user or a broker is shown as plain text."""

import json
from collections.abc import Iterable, Mapping, Sequence

import typer


def say(text: str, *, to_errors: bool = False) -> None:
    typer.echo(_printable(text), err=to_errors)


def say_json(value: object) -> None:
    typer.echo(json.dumps(value))


def say_table(title: str, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Prints nothing if there are no rows. Nothing is cut short, since people copy IDs from it."""
    cells = [
        [_printable(str("" if row.get(name) is None else row[name])) for name in columns] for row in rows
    ]
    if not cells:
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*(name.replace("_", " ") for name in columns), box=box.SIMPLE_HEAD, show_edge=False)
    for row in cells:
        table.add_row(*row)
    say(title)
    Console(markup=False, emoji=False, highlight=False, width=10_000).print(table)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
