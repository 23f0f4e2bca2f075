"""The keys that open a backup.

A gateway only ever sees public keys. A passphrase locks a key that is made for one backup, and that locked
key is the file's first line.
"""

import base64
import hashlib
from typing import Any, NamedTuple

import pyrage

from gateway.backup.manifest import BadBackup

PASSPHRASE_LENGTH_MIN = 12
LOCKED_KEY_MARK = b"pehra-locked-key "


class KeyPair(NamedTuple):
    secret: str
    recipient: str


def new_key_pair() -> KeyPair:
    identity = pyrage.x25519.Identity.generate()
    return KeyPair(str(identity), str(identity.to_public()))


def recipient_of(text: str) -> Any:
    try:
        return pyrage.x25519.Recipient.from_str(text)
    except pyrage.RecipientError:
        raise ValueError("should be an age public key, which starts with age1") from None


def identities_in(key_file: str) -> list[Any]:
    lines = (line.strip() for line in key_file.splitlines())
    try:
        found = [pyrage.x25519.Identity.from_str(line) for line in lines if line and line[0] != "#"]
    except pyrage.IdentityError:
        found = []
    if not found:
        raise BadBackup(
            "The identity file should hold an age secret key, which starts with AGE-SECRET-KEY-1."
        )
    return found


def lock(secret: str, passphrase: str) -> str:
    return base64.b64encode(pyrage.passphrase.encrypt(f"{secret}\n".encode(), passphrase)).decode()


def first_line(locked_key: bytes) -> bytes:
    """Without the digest, damage to this line would look like a wrong passphrase."""
    return b"%s%s %s\n" % (LOCKED_KEY_MARK, hashlib.sha256(locked_key).hexdigest().encode(), locked_key)


def locked_key_in(line: bytes) -> bytes:
    locked_key = line.removesuffix(b"\n").rpartition(b" ")[2]
    if line != first_line(locked_key):
        raise BadBackup(f"The backup is damaged or cut short in its first line, before byte {len(line):,}.")
    return base64.b64decode(locked_key)


def unlock(locked_key: bytes, passphrase: str) -> list[Any]:
    try:
        return identities_in(pyrage.passphrase.decrypt(locked_key, passphrase).decode())
    except pyrage.DecryptError as error:
        if "work" in str(error).lower():
            raise BadBackup(
                f"This machine is too slow or too busy to try the passphrase ({error})."
            ) from None
        raise BadBackup("The passphrase is wrong.") from None
