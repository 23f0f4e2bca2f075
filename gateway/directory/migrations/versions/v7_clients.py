"""Sign-offs and temporary limits."""

from alembic import op

revision = "7"
down_revision = "6"

_CHANGES = """SELECT 1"""


def upgrade() -> None:
    op.execute(_CHANGES)
