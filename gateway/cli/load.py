"""`pehra load`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import typer

from gateway.cli.display import say, say_json, say_table
from gateway.cli.remote import Remote
from gateway.reference.files import read_file
from gateway.reference.files.limits import UNPACKED_BYTES_MAX
from gateway.reference.records import Unreadable

LOAD_SECONDS_MAX = 300.0
CHANGES_SHOWN_MAX = 12


def check(files: Sequence[Path], *, as_json: bool) -> None:
    refused = False
    for file in files:
        try:
            parsed = read_file(_content_of(file), file.name)
        except Unreadable as refusal:
            refused = _refuse(file, str(refusal), as_json=as_json)
            continue
        if as_json:
            say_json({"kind": parsed.kind, "rows": parsed.rows})
        else:
            dated = f", for {parsed.date}" if parsed.date else ""
            say(f"{file}: {f'{parsed.source} {parsed.kind}'.strip()}, {parsed.rows} rows{dated}")
            _say_notes(parsed.notes)
    if refused:
        raise typer.Exit(1)


def load(remote: Remote, files: Sequence[Path], options: Mapping[str, object], *, as_json: bool) -> None:
    """Each file stands or falls alone."""
    refused = False
    for file in files:
        query = urlencode({**options, "name": file.name[-200:]}, errors="replace")
        try:
            answer = remote.try_call("POST", f"/v1/reference?{query}", _content_of(file), LOAD_SECONDS_MAX)
        except Unreadable as refusal:
            refused = _refuse(file, str(refusal), as_json=as_json)
            continue
        if answer.get("status") == "denied":
            refused = _refuse(
                file, " ".join(reason["message"] for reason in answer["reasons"]), as_json=as_json
            )
        elif as_json:
            say_json(answer)
        else:
            _show(file, answer)
    if refused:
        raise typer.Exit(1)


def list_loaded(remote: Remote, *, as_json: bool) -> None:
    answer = remote.call("GET", "/v1/reference")
    if as_json:
        say_json(answer)
    else:
        say(f"The trade date is {answer['trade_date']}.")
        say_table("Loaded:", ("kind", "scope", "date", "rows", "current", "sha256"), answer["items"])


def _content_of(file: Path) -> bytes:
    try:
        with file.open("rb") as opened:
            content = opened.read(UNPACKED_BYTES_MAX + 1)
    except OSError as error:
        raise Unreadable(f"It could not be opened: {error.strerror}.") from None
    if len(content) > UNPACKED_BYTES_MAX:
        raise Unreadable(f"It is over the limit of {UNPACKED_BYTES_MAX} bytes.")
    return content


def _show(file: Path, answer: Mapping[str, Any]) -> None:
    say(f"{file}: {answer['kind']}, {answer['rows']} rows")
    for change in answer["changes"][:CHANGES_SHOWN_MAX]:
        counts = ", ".join(f"{change[name]} {name}" for name in ("added", "removed", "changed"))
        examples = f" ({', '.join(change['examples'])})" if change["examples"] else ""
        say(
            f"  {change['scope'] or 'all'}: {change['rows_before']} -> {change['rows']} rows; {counts}{examples}"
        )
    if len(answer["changes"]) > CHANGES_SHOWN_MAX:
        say(f"  and {len(answer['changes']) - CHANGES_SHOWN_MAX} more")
    _say_notes(answer["notes"])
    say("  Loaded." if answer["loaded"] else "  Not loaded: this was a preview.")


def _say_notes(notes: Sequence[str]) -> None:
    for note in notes:
        say(f"  Note: {note}")


def _refuse(file: Path, cause: str, *, as_json: bool) -> bool:
    cause = cause.removeprefix(f"{file.name}: ")
    say(f"{file} was refused. {cause[:1].upper()}{cause[1:]}", to_errors=True)
    if as_json:
        say_json({"file": str(file), "error": cause})
    return True
