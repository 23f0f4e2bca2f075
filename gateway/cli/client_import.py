"""`pehra clients import`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NoReturn
from urllib.parse import urlencode

import typer

from gateway.cli.display import say, say_json, say_table
from gateway.cli.options import AsJson, DataDir, Reason
from gateway.cli.remote import Remote, fail
from gateway.cli.sign_offs import exit_if_waiting, say_effects

IMPORT_SECONDS_MAX = 600.0
ROWS_SHOWN_MAX = 20


def import_clients(
    file: Annotated[Path, typer.Argument(help="CSV or XLSX, with a column client_id.")],
    reason: Reason = "",
    preview: Annotated[bool, typer.Option("--preview", help="Show what would change.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Only read the file. It needs no gateway.")] = False,
    expect: Annotated[str, typer.Option(help="A preview's plan. Nothing else will be applied.")] = "",
    ignore: Annotated[list[str] | None, typer.Option(help="A column to skip. Repeat for each.")] = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Create and change clients from a file. One error refuses all of it."""
    content, ignored = _content_of(file), [each.replace(",", " ") for each in ignore or ()]
    if check:
        _check(content, ignored, as_json=as_json)
        return
    if not (preview or reason):
        raise typer.BadParameter("give --reason, --preview or --check")
    asked = {"reason": reason, "preview": preview, "expect": expect, "ignore": ",".join(ignored)}
    query = urlencode(asked | {"name": file.name[-200:]}, errors="replace")
    answer = Remote(data_dir).try_call("POST", f"/v1/client-imports?{query}", content, IMPORT_SECONDS_MAX)
    if answer["status"] == "denied":
        _refuse([each["message"] for each in answer["reasons"]], as_json=as_json)
    exit_if_waiting(answer, as_json=as_json)
    if as_json:
        say_json(answer)
    else:
        _show(answer)


def _content_of(file: Path) -> bytes:
    from gateway.clients.files.sheet import FILE_BYTES_MAX

    try:
        with file.open("rb") as opened:
            content = opened.read(FILE_BYTES_MAX + 1)
    except OSError as error:
        fail(f"{file} could not be opened: {error.strerror}.")
    if len(content) > FILE_BYTES_MAX:
        fail(f"{file} is over the limit of {FILE_BYTES_MAX} bytes.")
    return content


def _check(content: bytes, ignored: Sequence[str], *, as_json: bool) -> None:
    import msgspec

    from gateway.clients.edits import fault_messages
    from gateway.clients.files.reader import read_clients, with_hashes

    read = read_clients(content, ignored)
    if read.faults:
        _refuse(fault_messages(read.faults, read.fault_count), as_json=as_json)
    edits = with_hashes(read.edits, ["given"] * len(read.pans))
    clients = [_as_read(each) for each in msgspec.json.decode(edits)]
    if as_json:
        say_json({"rows": read.rows, "clients": clients})
    else:
        columns = list(dict.fromkeys(name for each in clients[:ROWS_SHOWN_MAX] for name in each))
        say_table("The first rows, as read:", columns, map(_in_words, clients[:ROWS_SHOWN_MAX]))
        say(f"Rows: {read.rows}. No errors. Groups and existing clients are checked by --preview.")
    for note in read.notes:
        say(f"Note: {note}", to_errors=as_json)


def _as_read(edit: Mapping[str, Any]) -> dict[str, Any]:
    names = {
        "id": "client_id",
        "status": "status",
        "segments": "segments",
        "group": "group",
        "pan_hash": "pan",
    }
    return {shown: edit[name] for name, shown in names.items() if name in edit} | dict(edit.get("limits", {}))


def _in_words(client: Mapping[str, Any]) -> dict[str, str]:
    from gateway.rules.wording import value_in_words

    def in_words(name: str, value: object) -> str:
        if value is None:
            return "remove"
        return str(value) if name in ("client_id", "group") else value_in_words(value)

    return {name: in_words(name, value) for name, value in client.items()}


def _show(answer: Mapping[str, Any]) -> None:
    is_preview = answer["status"] == "previewed"
    for title, part in (("At once:", "at_once"), ("Once a second person agrees:", "needing_sign_off")):
        effects = answer[part]["effects"]
        say_effects(title, effects if is_preview else effects[:ROWS_SHOWN_MAX], answer[part]["count"])
    for note in answer["notes"]:
        say(f"Note: {note}")
    counts = ", ".join(f"{answer[name]} {name}" for name in ("created", "changed", "unchanged"))
    if is_preview:
        say(f"Nothing was changed. The file would leave {counts}.")
        say(f'To do exactly this, run it again with: --expect {answer["plan"]} --reason "..."')
    else:
        say(f"Imported: {counts}.")


def _refuse(messages: Sequence[str], *, as_json: bool) -> NoReturn:
    for message in messages:
        say(message, to_errors=True)
    if as_json:
        say_json({"errors": messages})
    raise typer.Exit(1)
