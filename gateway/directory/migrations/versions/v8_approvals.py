"""Held orders."""

from alembic import op

revision = "8"
down_revision = "7"

_CHANGES = """SELECT 1"""


def upgrade() -> None:
    op.execute(_CHANGES)
