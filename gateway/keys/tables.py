"""The tables of API access."""

from sqlalchemy import Boolean, CheckConstraint, Column, ForeignKey, Table, Text
from sqlalchemy.dialects.postgresql import JSONB

from gateway.directory.tables import metadata, required

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("token_sha256", Text, nullable=False, unique=True),
    required("role", Text),
    Column("client_id", Text, ForeignKey("clients.id")),
    required("revoked", Boolean),
    Column("mandate", JSONB),
    CheckConstraint(
        "role = 'viewer' OR (role IN ('agent', 'trader')) = (client_id IS NOT NULL)", name="role_fits_client"
    ),
)
