"""`pehra people`."""

import secrets
from pathlib import Path
from typing import Annotated, Any

import typer

from gateway.cli.display import say, say_json, say_table
from gateway.cli.options import AsJson, DataDir, Reason, Stdin
from gateway.cli.remote import Remote, fail, route
from gateway.rules.typed import names_in
from gateway.staff.files import RECOVERY_FILE, replace_file

app = typer.Typer(help="Invite people, and manage their roles.", no_args_is_help=True, rich_markup_mode=None)

_COLUMNS = ("name", "roles", "client_id", "status", "sponsors", "oidc_email", "oidc_subject")

Roles = Annotated[str, typer.Argument(help="trader, viewer, or any of admin,risk,compliance.")]
Client = Annotated[
    str | None, typer.Option(help="The client of a trader, or the only one that a viewer sees.")
]
Email = Annotated[
    str | None, typer.Option(help="Their email at the firm's provider, in place of a password.")
]
Subject = Annotated[
    str | None, typer.Option(help="Their subject at the firm's provider, in place of a password.")
]


@app.command("list")
def list_people(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """List everyone, with their roles."""
    remote = Remote(data_dir, "admin")
    page = remote.call("GET", "/v1/people")
    items = page["items"]
    while page["next"]:
        page = remote.call("GET", f"/v1/people?cursor={page['next']}")
        items += page["items"]
    say_json({"items": items}) if as_json else say_table("People:", _COLUMNS, map(row_of, items))


@app.command()
def invite(
    name: str,
    roles: Roles,
    reason: Reason,
    client: Client = None,
    oidc_email: Email = None,
    oidc_subject: Subject = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Add a person, and print their one-time invitation."""
    who = {"name": name, "roles": names_in(roles), "client_id": client}
    asked = who | {"oidc_email": oidc_email, "oidc_subject": oidc_subject, "reason": reason}
    _show(Remote(data_dir, "admin").call("POST", "/v1/people", asked), as_json=as_json)


@app.command()
def accept(stdin: Stdin = False, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Take up an invitation: choose a password, set up codes, and sign in.

    --stdin takes invitation, password, and optionally totp_secret.
    """
    from gateway.cli.answers import Answers
    from gateway.cli.signing_in import for_secrets, keep

    remote, answers = for_secrets(Remote(data_dir)), Answers(from_stdin=stdin)
    asked = {"invitation": answers.ask("invitation", "Invitation").strip(), **answers.new_factors("account")}
    keep(remote, remote.call("POST", "/v1/enrolments", asked), answers.made, as_json=as_json)


@app.command()
def password(stdin: Stdin = False, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Change your own password. --stdin takes password, new_password and code."""
    from gateway.cli.answers import Answers
    from gateway.cli.signing_in import for_secrets, keep

    remote, answers = for_secrets(Remote(data_dir)), Answers(from_stdin=stdin)
    asked = {
        "password": answers.ask("password", "Present password"),
        "new_password": answers.new_password("new_password", ""),
        "code": answers.code(),
    }
    keep(remote, remote.call("PUT", "/v1/me/password", asked), {}, as_json=as_json)


@app.command("roles")
def set_roles(
    name: str,
    roles: Roles,
    reason: Reason,
    client: Client = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Replace a person's roles and client, and end their sessions."""
    _change(
        data_dir, name, {"roles": names_in(roles), "client_id": client, "reason": reason}, as_json=as_json
    )


@app.command()
def disable(name: str, reason: Reason, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Stop a person from signing in, and end their sessions."""
    _change(data_dir, name, {"disabled": True, "reason": reason}, as_json=as_json)


@app.command()
def enable(name: str, reason: Reason, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Let a disabled person sign in again."""
    _change(data_dir, name, {"disabled": False, "reason": reason}, as_json=as_json)


@app.command()
def reset(
    name: str,
    reason: Reason,
    oidc_email: Email = None,
    oidc_subject: Subject = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Void a person's password, codes and sessions, and invite them again."""
    asked = {"oidc_email": oidc_email, "oidc_subject": oidc_subject, "reason": reason}
    _show(Remote(data_dir, "admin").call("POST", route("people", name, "reset"), asked), as_json=as_json)


@app.command()
def confirm(name: str, reason: Reason, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """State that an account is in its own person's hands, so that they and their sponsors count as two."""
    asked = {"reason": reason}
    _show(Remote(data_dir).call("POST", route("people", name, "confirmation"), asked), as_json=as_json)


@app.command()
def recover(name: str, reason: Reason, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Reset an admin or a risk officer who is locked out. It needs no sign-in, but must run on the gateway's host."""
    from gateway.directory.people import token_hash

    remote, secret = Remote(data_dir, "admin"), secrets.token_urlsafe(32)
    if remote.whereabouts.folder is None:
        fail("Run this on the gateway's host, with --data-dir.")
    file = remote.whereabouts.folder / RECOVERY_FILE
    # Only a hash, and the gateway's user has to read it even if root wrote it.
    replace_file(file, token_hash(secret.encode()), 0o644)
    try:
        invited = remote.call("POST", "/v1/recoveries", {"secret": secret, "name": name, "reason": reason})
    finally:
        file.unlink(missing_ok=True)
    _show(invited, as_json=as_json)


def _change(data_dir: Path | None, name: str, asked: dict[str, Any], *, as_json: bool) -> None:
    _show(Remote(data_dir, "admin").call("PATCH", route("people", name), asked), as_json=as_json)


def _show(person: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        say_json(person)
        return
    say_table("Now:", _COLUMNS, [row_of(person)])
    if person["sponsors"] and "risk" in person["roles"]:
        say(
            f"To count as a second person beside {' or '.join(person['sponsors'])}, they need someone else to run "
            f"`pehra people confirm {person['name']}` once they have signed in."
        )
    if person.get("invitation"):
        say(
            f"Give this to {person['name']} alone, for `pehra people accept` by {person['invitation_expires_at']}:"
        )
        say(person["invitation"])


def row_of(person: dict[str, Any]) -> dict[str, Any]:
    return person | {name: ",".join(person.get(name, ())) for name in ("roles", "sponsors")}
