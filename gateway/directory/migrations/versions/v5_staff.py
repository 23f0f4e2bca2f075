"""People and their sign-in."""

from alembic import op

revision = "5"
down_revision = "4"

_CHANGES = """
CREATE TABLE people (
    name text PRIMARY KEY, roles text[] NOT NULL, client_id text REFERENCES clients, disabled boolean NOT NULL,
    password_hash text, totp_sealed text, totp_step bigint, last_address text,
    oidc_email text UNIQUE, oidc_issuer text, oidc_subject text, UNIQUE (oidc_issuer, oidc_subject));
CREATE TABLE invitations (token_sha256 text PRIMARY KEY, person text UNIQUE REFERENCES people, expires_ms bigint);
CREATE TABLE sessions (
    token_sha256 text PRIMARY KEY, person text NOT NULL REFERENCES people, expires_ms bigint NOT NULL);
CREATE INDEX ix_sessions_person ON sessions (person);
CREATE TABLE sign_in_tries (counter text PRIMARY KEY, tries integer NOT NULL, until_ms bigint NOT NULL);
CREATE INDEX ix_sign_in_tries_until_ms ON sign_in_tries (until_ms);
CREATE TRIGGER count_revision AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON people
    FOR EACH STATEMENT EXECUTE FUNCTION count_revision();
CREATE TRIGGER count_revision AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON sessions
    FOR EACH STATEMENT EXECUTE FUNCTION count_revision();
"""


def upgrade() -> None:
    op.execute(_CHANGES)
