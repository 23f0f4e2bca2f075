"""Signed checkpoints."""

from alembic import op

revision = "3"
down_revision = "2"

_CHANGES = """SELECT 1"""


def upgrade() -> None:
    op.execute(_CHANGES)
