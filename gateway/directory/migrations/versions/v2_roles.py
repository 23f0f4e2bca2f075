"""Six roles, mandates, and the declaration that one person runs the install."""

from alembic import op

revision = "2"
down_revision = "1"

_CHANGES = """
ALTER TABLE install ADD single_user boolean NOT NULL DEFAULT false;
UPDATE install SET single_user = demo;
ALTER TABLE api_keys ADD mandate jsonb, DROP CONSTRAINT agents_have_a_client, ADD CONSTRAINT role_fits_client
    CHECK (role = 'viewer' OR (role IN ('agent', 'trader')) = (client_id IS NOT NULL));
"""


def upgrade() -> None:
    op.execute(_CHANGES)
