"""Expiry, addresses and daily logins for keys."""

from alembic import op

revision = "6"
down_revision = "5"

_CHANGES = """SELECT 1"""


def upgrade() -> None:
    op.execute(_CHANGES)
