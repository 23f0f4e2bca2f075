"""Shadow policies."""

from alembic import op

revision = "4"
down_revision = "3"

_CHANGES = """
CREATE TABLE shadow (slot text PRIMARY KEY, trial jsonb NOT NULL);
CREATE TABLE shadow_counts (
    id text PRIMARY KEY, version bigint NOT NULL, reached jsonb NOT NULL, newest_us bigint NOT NULL,
    report jsonb NOT NULL, finished boolean NOT NULL);
CREATE TRIGGER count_revision AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON shadow
    FOR EACH STATEMENT EXECUTE FUNCTION count_revision();
"""


def upgrade() -> None:
    op.execute(_CHANGES)
