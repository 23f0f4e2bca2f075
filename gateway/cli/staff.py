"""`pehra setup`, signing in and out, and `pehra people`."""

import secrets
from pathlib import Path
from typing import Annotated, Any

import typer

from gateway.cli.display import say, say_json, say_table
from gateway.cli.options import AsJson, DataDir, Reason, names_in
from gateway.cli.practice import practice
from gateway.cli.remote import Remote, fail, route
from gateway.staff.files import RECOVERY_FILE, SETUP_FILE, replace_file

app = typer.Typer(rich_markup_mode=None)
people = typer.Typer(
    help="Invite people, and manage their roles.", no_args_is_help=True, rich_markup_mode=None
)
app.add_typer(people, name="people")
app.command()(practice)

_COLUMNS = ("name", "roles", "client_id", "status", "sponsors", "oidc_email", "oidc_subject")

Stdin = Annotated[
    bool,
    typer.Option("--stdin", help="Read the secrets from a JSON object on standard input, and ask nothing."),
]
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


@app.command()
def setup(
    name: Annotated[str, typer.Argument(help="The first admin's name.")] = "admin",
    single_user: Annotated[
        bool, typer.Option("--single-user", help="One person runs this install, and holds every role.")
    ] = False,
    risk: Annotated[
        bool, typer.Option("--risk", help="Also take the risk role, which you cannot give yourself later.")
    ] = False,
    stdin: Stdin = False,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Create a new install's first admin, and sign in.

    --stdin takes password, and optionally totp_secret. Away from the gateway's host it also takes secret.
    """
    from gateway.cli.answers import Answers
    from gateway.cli.signing_in import for_secrets, keep

    remote, answers = for_secrets(Remote(data_dir, "admin")), Answers(from_stdin=stdin)
    folder = remote.whereabouts.folder
    try:
        secret = (
            (folder / SETUP_FILE).read_text("utf-8") if folder else answers.ask("secret", "Set-up secret")
        )
    except OSError:
        fail("This install is set up already. Use `pehra sign-in`.")
    asked = {"secret": secret.strip(), "name": name, "single_user": single_user, "risk": risk}
    asked |= answers.new_factors(name)
    keep(remote, remote.call("POST", "/v1/setup", asked), answers.made, as_json=as_json)
    if not as_json:
        say("`pehra status` lists what is still missing.")


@app.command()
def sign_in(
    name: Annotated[str | None, typer.Argument(help="Not needed with --oidc.")] = None,
    oidc: Annotated[bool, typer.Option("--oidc", help="Use the firm's OpenID Connect provider.")] = False,
    port: Annotated[
        int, typer.Option(min=0, max=65_535, help="Where the provider sends the browser.")
    ] = 8450,
    browser: Annotated[
        bool, typer.Option(help="Without one here, paste the address at which yours ends up.")
    ] = True,
    stdin: Stdin = False,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Sign in, so that other commands act as you. --stdin takes password and code."""
    from gateway.cli.answers import Answers
    from gateway.cli.signing_in import device_token_for, for_secrets, keep, through_provider

    if oidc == bool(name):
        raise typer.BadParameter("give either your name or --oidc")
    remote = for_secrets(Remote(data_dir))
    if name:
        answers = Answers(from_stdin=stdin)
        claim = {"name": name, "password": answers.ask("password", "Password"), "code": answers.code()}
        session = remote.call(
            "POST", "/v1/sessions", claim | {"device_token": device_token_for(remote, name)}
        )
    else:
        session = through_provider(remote, port, browser=browser)
    keep(remote, session, {}, as_json=as_json)


@app.command()
def sign_out(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """End your session."""
    from gateway.cli import signing_in

    signing_in.sign_out(Remote(data_dir))
    say_json({"signed_out": True}) if as_json else say("Signed out.")


@app.command()
def whoami(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Show who the gateway takes you for."""
    me = Remote(data_dir).call("GET", "/v1/me")
    say_json(me) if as_json else say_table("You are:", ("name", "key_id", "roles", "client_id"), [_row(me)])


@people.command("list")
def list_people(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """List everyone, with their roles."""
    remote = Remote(data_dir, "admin")
    page = remote.call("GET", "/v1/people")
    items = page["items"]
    while page["next"]:
        page = remote.call("GET", f"/v1/people?cursor={page['next']}")
        items += page["items"]
    say_json({"items": items}) if as_json else say_table("People:", _COLUMNS, map(_row, items))


@people.command()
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


@people.command()
def accept(stdin: Stdin = False, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Take up an invitation: choose a password, set up codes, and sign in.

    --stdin takes invitation, password, and optionally totp_secret.
    """
    from gateway.cli.answers import Answers
    from gateway.cli.signing_in import for_secrets, keep

    remote, answers = for_secrets(Remote(data_dir)), Answers(from_stdin=stdin)
    asked = {"invitation": answers.ask("invitation", "Invitation").strip(), **answers.new_factors("account")}
    keep(remote, remote.call("POST", "/v1/enrolments", asked), answers.made, as_json=as_json)


@people.command()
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


@people.command("roles")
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


@people.command()
def disable(name: str, reason: Reason, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Stop a person from signing in, and end their sessions."""
    _change(data_dir, name, {"disabled": True, "reason": reason}, as_json=as_json)


@people.command()
def enable(name: str, reason: Reason, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Let a disabled person sign in again."""
    _change(data_dir, name, {"disabled": False, "reason": reason}, as_json=as_json)


@people.command()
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


@people.command()
def confirm(name: str, reason: Reason, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """State that an account is in its own person's hands, so that they and their sponsors count as two."""
    asked = {"reason": reason}
    _show(Remote(data_dir).call("POST", route("people", name, "confirmation"), asked), as_json=as_json)


@people.command()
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
    say_table("Now:", _COLUMNS, [_row(person)])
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


def _row(person: dict[str, Any]) -> dict[str, Any]:
    return person | {name: ",".join(person.get(name, ())) for name in ("roles", "sponsors")}
