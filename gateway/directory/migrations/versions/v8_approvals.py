"""Held orders."""

from alembic import op

revision = "8"
down_revision = "7"

_CHANGES = """
CREATE TABLE approvals (
    id text PRIMARY KEY, client_id text NOT NULL, key_id text NOT NULL, order_id text NOT NULL,
    state text NOT NULL, held_at_ms bigint NOT NULL, due_ms bigint, version integer NOT NULL,
    hold text NOT NULL, body text NOT NULL);
CREATE INDEX approvals_by_client ON approvals (client_id, id);
CREATE INDEX approvals_by_order ON approvals (order_id);
CREATE INDEX approvals_by_age ON approvals (held_at_ms);
CREATE INDEX approvals_unfinished ON approvals (client_id) WHERE due_ms IS NOT NULL;
"""


def upgrade() -> None:
    op.execute(_CHANGES)
