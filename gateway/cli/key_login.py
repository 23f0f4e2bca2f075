"""Both halves of the daily login from a shell, and what a Kite program needs to do its own."""

import secrets
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlencode

import typer

from gateway.cli.display import say, say_json
from gateway.cli.options import AsJson, DataDir, Stdin
from gateway.cli.remote import Remote, fail, route
from gateway.cli.secret_io import Out, keeping, private_remote, secret_in
from gateway.clock import in_ist

if TYPE_CHECKING:
    from gateway.cli.answers import Answers

SecretFile = Annotated[Path | None, typer.Option(help="Holds the key's secret. Else it is asked for.")]


def log_in(
    key_id: Annotated[str, typer.Argument(metavar="[KEY_ID]", help="Else, the secret's key.")] = "",
    name: Annotated[
        str | None,
        typer.Option(help="The owner, who is asked for a password and a code. Else, whoever is signed in."),
    ] = None,
    secret_file: SecretFile = None,
    stdin: Stdin = False,
    out: Out = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Log a key in for the trading day, and print or save the day's token. --stdin takes secret, password and code."""
    from gateway.cli.answers import Answers
    from gateway.cli.signing_in import device_token_for

    _refuse_to_replace(out, secret_file)
    remote, answers = private_remote(data_dir, "admin"), Answers(from_stdin=stdin)
    with keeping(out) as keep:
        secret = _secret(secret_file, answers)
        key_id = key_id or _key_with(secret, data_dir)
        owner = None
        if name:
            owner = {"name": name, "password": answers.ask("password", "Password"), "code": answers.code()}
            owner["device_token"] = device_token_for(remote, name)
        day = day_token(remote, key_id, secret, owner)
        if out:
            keep(day.pop("access_token"))
    if as_json:
        say_json(day)
        return
    say(f"Logged in until {in_ist(day['ends_at'])} IST.", to_errors=not out)
    say(f"The token is in {out}." if out else day["access_token"])


def show_kite_credentials(
    secret_file: SecretFile = None,
    stdin: Stdin = False,
    out: Out = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Give the api_key, api_secret and login address for a Kite program. --stdin takes secret."""
    from gateway.cli.answers import Answers
    from gateway.cli.signing_in import for_secrets

    _refuse_to_replace(out, secret_file)
    with keeping(out) as keep:
        secret = _secret(secret_file, Answers(from_stdin=stdin)) or fail("The key's secret is empty.")
        shown = for_secrets(Remote(data_dir, as_key=secret)).call("GET", "/v1/kite-credentials")
        if out:
            keep(shown.pop("api_secret"))
    if as_json:
        say_json(shown)
        return
    for name in ("api_key", "api_secret", "login_url"):
        say(f"{name:<12}{shown.get(name, f'in {out}')}")


def _refuse_to_replace(out: Path | None, secret_file: Path | None) -> None:
    if out and secret_file and out.resolve() == secret_file.resolve():
        fail("--out would replace the key's secret. Choose another file.")


def _secret(file: Path | None, answers: "Answers") -> str:
    return secret_in(file) if file else answers.ask("secret", "The key's secret").strip()


def day_token(
    remote: Remote, key_id: str, secret: str, owner: dict[str, str] | None = None
) -> dict[str, Any]:
    """With no `owner`'s password and code, the consent is that of whoever has signed in."""
    from authlib.oauth2.rfc7636 import create_s256_code_challenge

    verifier = secrets.token_urlsafe(48)
    challenge = {"code_challenge": create_s256_code_challenge(verifier)}
    if owner:
        asked = {"response_type": "code", "client_id": key_id, "code_challenge_method": "S256"}
        consent = _post(remote, "/oauth/authorize", asked | challenge | owner)
    else:
        consent = remote.call("POST", route("keys", key_id, "authorisation"), challenge)
    claim = {"grant_type": "authorization_code", "code": consent["code"], "code_verifier": verifier}
    return _post(remote, "/oauth/token", claim | {"client_id": key_id, "client_secret": secret})


def _key_with(secret: str, data_dir: Path | None) -> str:
    is_usable = secret and secret.isascii() and secret.isprintable()
    me = Remote(data_dir, as_key=secret).try_call("GET", "/v1/me") if is_usable else {}
    return str(me.get("key_id") or fail("The gateway knows no live key with this secret."))


def _post(remote: Remote, path: str, form: dict[str, str]) -> dict[str, Any]:
    answer = remote.call("POST", path, urlencode(form, errors="replace").encode())
    return fail(answer["error_description"]) if "error" in answer else answer
