"""Alerts and restores."""

from alembic import op

revision = "9"
down_revision = "8"

_CHANGES = """SELECT 1"""


def upgrade() -> None:
    op.execute(_CHANGES)
