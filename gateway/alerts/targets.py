"""The two kinds of address that an alert can go to. Both are kept sealed, as either can hold a secret."""

import base64
from ipaddress import ip_address
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import AfterValidator, Field, TypeAdapter, model_validator
from yarl import URL

from gateway.sir.types import Closed

SECRET_PREFIX = "whsec_"  # noqa: S105
# The range that the Standard Webhooks specification gives.
SECRET_BYTES = range(24, 65)
IMPLICIT_TLS_PORT = 465

Security: TypeAlias = Literal["tls", "starttls", "none"]


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def signing_key(secret: str) -> bytes:
    return base64.b64decode(secret.removeprefix(SECRET_PREFIX), validate=True)


def _usable_url(text: str) -> str:
    try:
        url = URL(text)
        host, _ = url.host, url.port
    except ValueError:
        host = None
    if not host or url.scheme not in ("http", "https"):
        raise ValueError("should be a URL that starts with https://")
    if url.scheme == "http" and not is_loopback(host):
        raise ValueError("should start with https://, unless it is on loopback")
    return text


def _usable_secret(text: str) -> str:
    try:
        is_usable = text.startswith(SECRET_PREFIX) and len(signing_key(text)) in SECRET_BYTES
    except ValueError:
        is_usable = False
    if not is_usable:
        raise ValueError(f"should be {SECRET_PREFIX} and then 24 to 64 random bytes in Base64")
    return text


Mailbox = Annotated[
    str,
    Field(
        max_length=254, pattern=r"^[A-Za-z0-9_%+'-]+(\.[A-Za-z0-9_%+'-]+)*@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*$"
    ),
]
Credential = Annotated[str, Field(pattern=r"^[ -~]{1,512}$")]


class Webhook(Closed):
    kind: Literal["webhook"]
    url: Annotated[str, Field(pattern=r"^[!-~]+$", max_length=2_000, repr=False), AfterValidator(_usable_url)]
    secret: Annotated[Credential, Field(repr=False), AfterValidator(_usable_secret)]

    @property
    def shown(self) -> str:
        """Chat services put their secret in the path."""
        return str(URL(self.url).origin())


class Email(Closed):
    kind: Literal["email"]
    host: Annotated[str, Field(pattern=r"^[A-Za-z0-9.:_-]{1,253}$")]
    port: Annotated[int, Field(ge=1, le=65_535)] = 587
    security: Annotated[
        Security | None, Field(description="By default `none` on loopback, `tls` on port 465, or `starttls`.")
    ] = None
    username: Credential | None = None
    password: Annotated[Credential | None, Field(repr=False)] = None
    sender: Mailbox
    to: Annotated[list[Mailbox], Field(min_length=1, max_length=20)]

    @model_validator(mode="after")
    def _is_private(self) -> Self:
        if self.security == "none" and not is_loopback(self.host):
            raise ValueError("should use `tls` or `starttls`, unless its host is on loopback")
        if (self.username is None) != (self.password is None):
            raise ValueError("should have both a username and a password, or neither")
        return self

    @property
    def protection(self) -> Security:
        if self.security:
            return self.security
        if self.port == IMPLICIT_TLS_PORT:
            return "tls"
        return "none" if is_loopback(self.host) else "starttls"

    @property
    def shown(self) -> str:
        return f"{', '.join(self.to)} through {self.host}:{self.port} ({self.protection})"


Target: TypeAlias = Annotated[Webhook | Email, Field(discriminator="kind")]
TARGET: TypeAdapter[Target] = TypeAdapter(Target)
