"""`pehra backup`, `backup-key`, `restore` and `restores`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.display import say, say_json, say_table
from gateway.cli.options import AsJson, DataDir
from gateway.cli.remote import Remote, fail

PASSPHRASE_VARIABLE = "PEHRA_BACKUP_PASSPHRASE"  # noqa: S105

Out = Annotated[Path, typer.Option(help="The file to write. It must not exist yet.")]
PassphraseFile = Annotated[
    Path | None,
    typer.Option(help=f"Holds the passphrase. Otherwise {PASSPHRASE_VARIABLE} or a prompt gives it."),
]

app = typer.Typer(rich_markup_mode=None)


@app.command()
def backup(
    out: Out,
    recipient: Annotated[
        list[str] | None,
        typer.Option(help="An age public key to use instead of a passphrase. Repeat for each."),
    ] = None,
    passphrase_file: PassphraseFile = None,
    reason: Annotated[str | None, typer.Option(help="Why. It is recorded in the journal.")] = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Write an encrypted backup of a running gateway's journal, database and keys."""
    from gateway.backup import locks

    remote, recipients, locked_key = Remote(data_dir, "admin"), list(recipient or ()), None
    if any(each.upper().startswith("AGE-SECRET-KEY") for each in recipients):
        fail("--recipient takes the public key, which starts with age1. That is the secret one.")
    if passphrase_file or not recipients:
        passphrase = _passphrase(passphrase_file, is_new=True)
        if len(passphrase) < locks.PASSPHRASE_LENGTH_MIN:
            fail(f"The passphrase should have at least {locks.PASSPHRASE_LENGTH_MIN} characters.")
        pair = locks.new_key_pair()
        recipients, locked_key = [*recipients, pair.recipient], locks.lock(pair.secret, passphrase)
    asked = {"recipients": recipients, "locked_key": locked_key} | ({"reason": reason} if reason else {})
    size = remote.download("POST", "/v1/backups", out, asked)
    if as_json:
        say_json({"file": str(out), "bytes": size})
    else:
        say(f"Wrote {out} ({size:,} bytes). `pehra restore FILE --check` shows that it opens.")


@app.command("backup-key")
def backup_key(out: Out) -> None:
    """Make a key pair for backups. The secret key goes to a file, and the public one is printed."""
    from gateway.backup import locks

    pair = locks.new_key_pair()
    try:
        with os.fdopen(os.open(out, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(f"# public key: {pair.recipient}\n{pair.secret}\n")
    except OSError as error:
        fail(f"Cannot write {out}: {error.strerror}.")
    say(pair.recipient)


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    data_dir: DataDir = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only read the backup, and say what it holds.")
    ] = False,
    identity: Annotated[Path | None, typer.Option(help="Holds the secret key of a --recipient.")] = None,
    passphrase_file: PassphraseFile = None,
    keep_broker_logins: Annotated[
        bool,
        typer.Option(
            "--keep-broker-logins", help="The old install has stopped, so this one may use its logins."
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Restore a backup into an empty folder and empty stores. No gateway need be running."""
    from gateway.backup.command import Asked, run

    key_file = text_of(identity) if identity else None
    asked = Asked(file, key_file, lambda: _passphrase(passphrase_file), data_dir, check, keep_broker_logins)
    report = run(asked, fail)
    if as_json:
        say_json(report.figures)
    else:
        for line in report.lines:
            say(line)


@app.command()
def restores(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """List the periods that this install lacks because it was restored."""
    answer = Remote(data_dir).call("GET", "/v1/restores")
    if as_json:
        say_json(answer)
    elif answer["items"]:
        say_table("Restores:", ("lacks_from", "lacks_to", "frozen", "kill_id", "backup_id"), answer["items"])
    else:
        say("This install has never been restored.")


def _passphrase(file: Path | None, *, is_new: bool = False) -> str:
    if file:
        return text_of(file).rstrip("\r\n")
    if given := os.environ.get(PASSPHRASE_VARIABLE):
        return (
            given if given.isprintable() else fail(f"{PASSPHRASE_VARIABLE} should be printable UTF-8 text.")
        )
    if not sys.stdin.isatty():
        fail(
            f"A backup is always encrypted. Give --passphrase-file, {PASSPHRASE_VARIABLE}, or a key. See --help."
        )
    return str(typer.prompt("Passphrase", hide_input=True, confirmation_prompt=is_new, err=True))


def text_of(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig")
    except OSError as error:
        fail(f"Cannot read {file}: {error.strerror}.")
    except UnicodeDecodeError:
        fail(f"{file} should be UTF-8 text.")
