"""One-time links to the console."""

from alembic import op

revision = "10"
down_revision = "9"

_CHANGES = """
CREATE TABLE console_links (
    code_sha256 text PRIMARY KEY, caller text NOT NULL UNIQUE, sealed_token text NOT NULL, expires_ms bigint NOT NULL);
"""


def upgrade() -> None:
    op.execute(_CHANGES)
