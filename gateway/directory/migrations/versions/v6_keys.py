"""Expiry, addresses and daily logins for keys, and the rotation of the key that seals secrets."""

from alembic import op

revision = "6"
down_revision = "5"

_CHANGES = """
ALTER TABLE api_keys
    ADD label text NOT NULL DEFAULT '', ADD person text NOT NULL DEFAULT '', ADD designated boolean,
    ADD redirect_uris text[] NOT NULL DEFAULT '{}', ADD issued_ms bigint, ADD expires_ms bigint,
    ADD earlier_sha256 text, ADD earlier_ends_ms bigint, ADD revision bigint NOT NULL DEFAULT 0;
UPDATE api_keys SET person = id WHERE id IN ('demo-risk', 'demo-compliance') AND (SELECT demo FROM install);
UPDATE api_keys SET designated = id IN (
    SELECT min(id) FROM api_keys WHERE role = 'agent' AND NOT revoked GROUP BY client_id);
CREATE INDEX api_keys_client ON api_keys (client_id);
CREATE UNIQUE INDEX one_designated_key ON api_keys (client_id) WHERE designated;
DROP TRIGGER count_revision ON api_keys;

CREATE TABLE key_logins (
    key_id text PRIMARY KEY REFERENCES api_keys ON DELETE CASCADE, token_sha256 text NOT NULL,
    secret_sha256 text NOT NULL, at_ms bigint NOT NULL, ends_ms bigint NOT NULL,
    revision bigint NOT NULL DEFAULT 0);
CREATE TABLE login_codes (
    key_id text PRIMARY KEY REFERENCES api_keys ON DELETE CASCADE, code_sha256 text NOT NULL,
    challenge text NOT NULL, redirect_uri text, origin jsonb NOT NULL, ends_ms bigint NOT NULL);
CREATE TABLE static_ips (
    client_id text PRIMARY KEY REFERENCES clients, addresses text[] NOT NULL, family text, changed_ms bigint,
    revision bigint NOT NULL DEFAULT 0);
CREATE INDEX static_ips_addresses ON static_ips USING gin (addresses);
CREATE TABLE sealing (
    slot text PRIMARY KEY, edition integer NOT NULL, fingerprint text NOT NULL, earlier_secrets text NOT NULL);
CREATE TRIGGER count_revision AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON sealing
    FOR EACH STATEMENT EXECUTE FUNCTION count_revision();

CREATE FUNCTION stamp_revision() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.revision := (SELECT count FROM revisions WHERE section = TG_TABLE_NAME);
    RETURN NEW;
END $$;
CREATE FUNCTION count_removal() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO revisions VALUES (TG_TABLE_NAME || ' removals', 1)
    ON CONFLICT (section) DO UPDATE SET count = revisions.count + 1;
    RETURN NULL;
END $$;
"""
# Counting first locks the counter until the commit, so rows' revisions rise in the order of their commits.
_READ_BY_ROW = """
CREATE INDEX {table}_revision ON {table} (revision);
CREATE TRIGGER count_revision BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON {table}
    FOR EACH STATEMENT EXECUTE FUNCTION count_revision();
CREATE TRIGGER stamp_revision BEFORE INSERT OR UPDATE ON {table}
    FOR EACH ROW EXECUTE FUNCTION stamp_revision();
CREATE TRIGGER count_removal AFTER DELETE OR TRUNCATE ON {table}
    FOR EACH STATEMENT EXECUTE FUNCTION count_removal();
"""


def upgrade() -> None:
    op.execute(_CHANGES)
    for table in ("api_keys", "key_logins", "static_ips"):
        op.execute(_READ_BY_ROW.format(table=table))
