"""Sign-offs and temporary limits."""

from alembic import op

revision = "7"
down_revision = "6"

_CHANGES = """
CREATE TABLE sign_offs (
    id text PRIMARY KEY, kind text NOT NULL, summary text NOT NULL, reason text NOT NULL, asked_by text NOT NULL,
    asked_at_ms bigint NOT NULL, expires_ms bigint NOT NULL, state text NOT NULL, digest text NOT NULL,
    effects_count integer NOT NULL, decided_by text, decided_at_ms bigint, decided_reason text);
CREATE INDEX sign_offs_by_state ON sign_offs (state, expires_ms);
CREATE TRIGGER count_revision AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON sign_offs
    FOR EACH STATEMENT EXECUTE FUNCTION count_revision();
CREATE TABLE sign_off_contents (
    id text PRIMARY KEY REFERENCES sign_offs, content bytea NOT NULL, effects jsonb NOT NULL);
CREATE TABLE claims (job text PRIMARY KEY, until_ms bigint NOT NULL);
ALTER TABLE limits ADD temporary jsonb NOT NULL DEFAULT '[]';
"""


def upgrade() -> None:
    op.execute(_CHANGES)
