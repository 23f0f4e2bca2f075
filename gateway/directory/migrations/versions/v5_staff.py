"""People and their sign-in."""

from alembic import op

revision = "5"
down_revision = "4"

_CHANGES = """SELECT 1"""


def upgrade() -> None:
    op.execute(_CHANGES)
