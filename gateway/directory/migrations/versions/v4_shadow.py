"""Shadow policies."""

from alembic import op

revision = "4"
down_revision = "3"

_CHANGES = """SELECT 1"""


def upgrade() -> None:
    op.execute(_CHANGES)
