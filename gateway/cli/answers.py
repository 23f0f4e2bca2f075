"""Secrets that a command needs: asked for at the terminal, or read from standard input. Never from arguments."""

import json
import sys

import pyotp
import typer

from gateway.cli.display import say
from gateway.cli.remote import fail
from gateway.staff.factors import weakness_of

STDIN_BYTES_MAX = 64 * 1024


class Answers:
    def __init__(self, *, from_stdin: bool) -> None:
        self._given = _read_stdin() if from_stdin else None
        # Set if a script gave no seed, and so has to be told the one that was made.
        self.made: dict[str, str] = {}

    def ask(self, name: str, prompt: str, *, twice: bool = False) -> str:
        if self._given is None:
            return str(typer.prompt(prompt, hide_input=True, confirmation_prompt=twice, err=True))
        if name not in self._given:
            fail(f"The JSON on standard input needs `{name}`.")
        return self._given[name]

    def code(self) -> str:
        return self.ask("code", "Code from your authenticator")

    def new_password(self, field: str, name: str) -> str:
        """Checked here too, so that nobody sets up an authenticator for nothing."""
        while fault := weakness_of(password := self.ask(field, "New password", twice=True), name):
            if self._given is not None:
                fail(fault)
            say(fault, to_errors=True)
        return password

    def new_factors(self, name: str) -> dict[str, str]:
        password = self.new_password("password", name)
        seed = (self._given or {}).get("totp_secret") or pyotp.random_base32()
        codes = pyotp.TOTP(seed)
        if self._given is None:
            say(f"Add this key to your authenticator app: {seed}", to_errors=True)
            say(f"Or as a link: {codes.provisioning_uri(name, issuer_name='Pehra')}", to_errors=True)
            while not codes.verify(code := self.code().replace(" ", ""), valid_window=1):
                say("That is not the key's present code.", to_errors=True)
            return {"password": password, "totp_secret": seed, "code": code}
        if seed != self._given.get("totp_secret"):
            self.made = {"totp_secret": seed}
        try:
            return {"password": password, "totp_secret": seed, "code": self._given.get("code") or codes.now()}
        except ValueError:
            fail("`totp_secret` should be base32.")


def _read_stdin() -> dict[str, str]:
    try:
        given = json.loads(sys.stdin.read(STDIN_BYTES_MAX))
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict) or not all(isinstance(value, str) for value in given.values()):
        fail(
            'Standard input should be one JSON object of strings, such as {"password": "...", "code": "012345"}.'
        )
    return given
