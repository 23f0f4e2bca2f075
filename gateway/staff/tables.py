"""The tables of people and their sign-in."""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Integer, Table, Text, UniqueConstraint
from sqlalchemy.dialects.postgresql import ARRAY

from gateway.directory.tables import metadata, required

# Nobody is ever deleted, so a name in the journal always means one person.
people = Table(
    "people",
    metadata,
    Column("name", Text, primary_key=True),
    required("roles", ARRAY(Text)),
    Column("client_id", Text, ForeignKey("clients.id")),
    required("disabled", Boolean),
    Column("password_hash", Text),
    Column("totp_sealed", Text, info={"sealed": True}),
    # The 30-second step of the last code that was accepted.
    Column("totp_step", BigInteger),
    Column("last_address", Text),
    Column("oidc_email", Text, unique=True),
    Column("oidc_issuer", Text),
    Column("oidc_subject", Text),
    Column("sponsors", ARRAY(Text), nullable=False, server_default="{}"),
    Column("founder", Boolean, nullable=False, server_default="false"),
    UniqueConstraint("oidc_issuer", "oidc_subject"),
)
# One for nobody is a first run's secret.
invitations = Table(
    "invitations",
    metadata,
    Column("token_sha256", Text, primary_key=True),
    Column("person", Text, ForeignKey("people.name"), unique=True),
    Column("expires_ms", BigInteger),
)
sessions = Table(
    "sessions",
    metadata,
    Column("token_sha256", Text, primary_key=True),
    Column("person", Text, ForeignKey("people.name"), nullable=False, index=True),
    required("expires_ms", BigInteger),
)
sign_in_tries = Table(
    "sign_in_tries",
    metadata,
    Column("counter", Text, primary_key=True),
    required("tries", Integer),
    Column("until_ms", BigInteger, nullable=False, index=True),
)
