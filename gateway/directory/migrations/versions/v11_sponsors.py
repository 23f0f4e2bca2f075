"""Who could have taken up each person's invitation."""

from alembic import op

revision = "11"
down_revision = "10"

_CHANGES = """
ALTER TABLE people
    ADD COLUMN sponsors text[] NOT NULL DEFAULT '{}', ADD COLUMN founder boolean NOT NULL DEFAULT false;
"""


def upgrade() -> None:
    op.execute(_CHANGES)
