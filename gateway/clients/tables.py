"""Changes that wait for a second person, and the claims that keep two processes from doing one job."""

from sqlalchemy import BigInteger, Column, ForeignKey, Index, Integer, LargeBinary, Table, Text
from sqlalchemy.dialects.postgresql import JSONB

from gateway.directory.tables import metadata, required

sign_offs = Table(
    "sign_offs",
    metadata,
    Column("id", Text, primary_key=True),
    required("kind", Text),
    # In plain words, on one line.
    required("summary", Text),
    required("reason", Text),
    required("asked_by", Text),
    required("asked_at_ms", BigInteger),
    required("expires_ms", BigInteger),
    # `pending`, `approved`, `refused`, `withdrawn` or `stale`. One that has expired is still `pending` here.
    required("state", Text),
    # A digest of the change, and of the state that it was asked against.
    required("digest", Text),
    required("effects_count", Integer),
    Column("decided_by", Text),
    Column("decided_at_ms", BigInteger),
    Column("decided_reason", Text),
    Index("sign_offs_by_state", "state", "expires_ms"),
)
# Kept apart, since an import's run to megabytes.
sign_off_contents = Table(
    "sign_off_contents",
    metadata,
    Column("id", Text, ForeignKey("sign_offs.id"), primary_key=True),
    required("content", LargeBinary),
    required("effects", JSONB),
)
claims = Table("claims", metadata, Column("job", Text, primary_key=True), required("until_ms", BigInteger))
