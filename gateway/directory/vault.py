"""The install's secret key, and what is sealed or derived with it."""

import base64
import hmac
import secrets

import msgspec
from cryptography.fernet import Fernet, InvalidToken

from brokers.model import Login
from gateway.errors import CannotStart
from gateway.services.folder import DataFolder

KEY_FILE = "secret.key"
SECRET_LENGTH_MIN = 32


class Vault:
    def __init__(self, secret: str) -> None:
        self._secret = secret.encode()
        self._fernet = Fernet(base64.urlsafe_b64encode(self.derive("broker logins")))

    @property
    def fingerprint(self) -> str:
        return self.derive("fingerprint").hex()

    def derive(self, purpose: str) -> bytes:
        return hmac.digest(self._secret, purpose.encode(), "sha256")

    def seal_bytes(self, secret: bytes) -> str:
        """Keep the result in a text column declared with `info={"sealed": True}`, so that rotation finds it."""
        return self._fernet.encrypt(secret).decode()

    def unseal_bytes(self, sealed: str) -> bytes | None:
        try:
            return self._fernet.decrypt(sealed)
        except InvalidToken:
            return None

    def seal(self, login: Login) -> str:
        return self.seal_bytes(msgspec.json.encode(login))

    def unseal(self, sealed: str) -> Login | None:
        opened = self.unseal_bytes(sealed)
        return None if opened is None else msgspec.json.decode(opened, type=Login)


def secret_kept_in(folder: DataFolder) -> str:
    if not (folder.path / KEY_FILE).exists():
        folder.write_private(KEY_FILE, secrets.token_urlsafe(32))
    secret = (folder.path / KEY_FILE).read_text(encoding="utf-8", errors="replace").strip()
    if len(secret) < SECRET_LENGTH_MIN:
        raise CannotStart(f"{folder.path / KEY_FILE} should hold at least {SECRET_LENGTH_MIN} characters.")
    return secret
