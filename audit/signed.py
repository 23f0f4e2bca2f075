"""A statement and its Ed25519 signature, as one line of JSON. `docs/proof.md` specifies it."""

import re
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from typing import Annotated, Generic, Literal, TypeVar

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from audit.verify import BrokenChain

SIGNED_START = b'{"signature":"'

_LINE = re.compile(rb'\{"signature":"([0-9a-f]{128})","signed":(\{.*\})\}')

# A digest, a link or a public key.
Hex = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]
Instant = Annotated[datetime, msgspec.Meta(tz=True)]


class Statement(msgspec.Struct, frozen=True, kw_only=True, tag_field="type"):
    """The type is signed too, so that one kind of statement cannot pass for another."""

    format: Literal[1] = 1
    install_id: str
    key: Hex
    at: Instant


Said = TypeVar("Said", bound=Statement)


@dataclass(frozen=True)
class Signed(Generic[Said]):
    said: Said
    line: bytes
    digest: str


def public_text(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()


def sign(said: Said, key: Ed25519PrivateKey) -> Signed[Said]:
    text = msgspec.json.encode(said)
    line = b'%s%s","signed":%s}' % (SIGNED_START, key.sign(text).hex().encode(), text)
    return Signed(said, line, sha256(text).hexdigest())


def read_signed(line: bytes, kind: type[Said], *, is_trusted: bool = False) -> Signed[Said]:
    """Checks the signature by the key that the statement names. Whose key that is, the caller must judge."""
    name = kind.__struct_config__.tag
    if not (parts := _LINE.fullmatch(line)):
        raise BrokenChain(f"the signed {name} is missing or damaged")
    try:
        said = msgspec.json.decode(parts[2], type=kind)
    except (ValueError, RecursionError):
        raise BrokenChain(f"the signed {name} is missing, damaged or of a newer format") from None
    if not is_trusted:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(said.key))
        try:
            key.verify(bytes.fromhex(parts[1].decode()), parts[2])
        except InvalidSignature:
            raise BrokenChain(f"the signed {name} was altered: its signature does not fit") from None
    return Signed(said, line, sha256(parts[2]).hexdigest())
