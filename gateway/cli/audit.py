"""`pehra audit`: checkpoints, the export and verification."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from gateway.cli.display import say, say_json, say_table
from gateway.cli.options import AsJson, DataDir, Reason
from gateway.cli.remote import Remote, fail

LONG_SECONDS = 6 * 3_600.0
KEY_FILE_BYTES_MAX = 1_024

_KEY = re.compile(r"[0-9a-fA-F]{64}")

app = typer.Typer(help="Prove and export the journal.", no_args_is_help=True, rich_markup_mode=None)


@app.command("export")
def export_journal(
    out: Annotated[Path, typer.Option(help="The file to write. It must not exist yet.")],
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Write the journal as JSON Lines, up to a fresh checkpoint."""
    size = Remote(data_dir, "compliance").download("GET", "/v1/audit/export", out, timeout=LONG_SECONDS)
    advice = f"Check it with: pehra audit verify {out} --public-key KEY"
    _tell({"file": str(out), "bytes": size}, f"Wrote {size:,} bytes to {out}. {advice}", as_json)


@app.command("public-key")
def show_public_key(as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Print the key that signs checkpoints."""
    answer = Remote(data_dir, "compliance").call("GET", "/v1/audit/public-key")
    _tell(answer, answer["public_key"], as_json)


@app.command("rotate-key")
def rotate_signing_key(reason: Reason, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Sign with a new key, which the old one endorses."""
    answer = Remote(data_dir, "admin").call("POST", "/v1/audit/rotate-key", {"reason": reason}, LONG_SECONDS)
    _tell(answer, f"The key is now {answer['public_key']}. Give it to those who verify.", as_json)


@app.command("checkpoint")
def make_checkpoint(as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Sign a checkpoint now and print it. Whoever keeps the line can use it as a copy."""
    answer = Remote(data_dir, "compliance").call("POST", "/v1/audit/checkpoints", timeout=LONG_SECONDS)
    _tell(answer, answer["line"], as_json)


@app.command("status")
def show_status(as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Show the newest checkpoint, its copies, and the last verification."""
    status = Remote(data_dir, "compliance").call("GET", "/v1/audit/status")
    if as_json:
        say_json(status)
        return
    found = status["verification"]
    say(
        f"Checkpoint {status['checkpoint']} was signed at {status['signed_at']}."
        if status["checkpoint"]
        else "Nothing is signed yet."
    )
    say(f"At {found['at']}: {found['summary']}" if found else "Nothing has been verified since the start.")
    say_table("Copies", ("to", "checkpoint", "problem"), status["copies"])
    if not status["copies"]:
        say("No copies are made. Set PEHRA_CHECKPOINT_COPY_DIR or PEHRA_CHECKPOINT_COPY_URL.")


@app.command("verify")
def verify(
    file: Annotated[
        Path | None, typer.Argument(help="An export, a proof or a case page. Without one, the live journal.")
    ] = None,
    public_key: Annotated[str | None, typer.Option(help="The key, or a file that holds it.")] = None,
    copies: Annotated[
        Path | None,
        typer.Option(exists=True, help="A file or folder of checkpoints that were kept elsewhere."),
    ] = None,
    since: Annotated[
        str | None, typer.Option("--from", help="For the live journal: a date or time, in IST.")
    ] = None,
    before: Annotated[
        str | None, typer.Option("--to", help="For the live journal. A date covers its day.")
    ] = None,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Check a file, which needs no gateway, or else the live journal. Exits with 0 only if all is sound."""
    if file is None:
        if public_key is not None or copies:
            raise typer.BadParameter("--public-key and --copies check a file. Name one, such as an export")
        period = urlencode({"from": since or "", "to": before or ""}, errors="replace")
        found = Remote(data_dir, "compliance").call(
            "POST", f"/v1/audit/verify?{period}", timeout=LONG_SECONDS
        )
    elif public_key is None:
        raise typer.BadParameter("give --public-key. A key taken from the file itself would prove nothing")
    elif since or before:
        raise typer.BadParameter("a file is checked whole, so --from and --to are for the live journal")
    else:
        found = _verify_file(file, _key_in(public_key), copies)
    _tell(found, found["summary"], as_json)
    raise typer.Exit(0 if found["ok"] else 1)


def _verify_file(file: Path, key: str, copies: Path | None) -> dict[str, Any]:
    import msgspec

    from audit.offline import verify_file

    try:
        with file.open("rb") as stream:
            return dict(msgspec.to_builtins(verify_file(stream, key, copies)))
    except OSError as error:
        fail(f"Cannot read {error.filename or file}: {error.strerror}.")


def _key_in(given: str) -> str:
    text = given
    if not _KEY.fullmatch(given.strip()):
        with suppress(OSError, ValueError), Path(given).open(encoding="utf-8-sig") as file:
            text = file.read(KEY_FILE_BYTES_MAX)
    if not _KEY.fullmatch(text.strip()):
        fail("--public-key should be 64 hexadecimal digits, or a UTF-8 file that holds just those.")
    return text.strip().lower()


def _tell(answer: dict[str, Any], text: str, as_json: bool) -> None:
    if as_json:
        say_json(answer)
    else:
        say(text)
