"""The first tables."""

from alembic import op

revision = "1"
down_revision = None

_TABLES = """
CREATE TABLE install (
    id text PRIMARY KEY, demo boolean NOT NULL, key_fingerprint text NOT NULL,
    journal_lost_before_ms bigint NOT NULL);
CREATE TABLE revisions (section text PRIMARY KEY, count bigint NOT NULL);
CREATE TABLE clients (
    id text PRIMARY KEY, status text NOT NULL, segments text[] NOT NULL, limit_group text, pan_hash text,
    CONSTRAINT plain_id CHECK (id ~ '^[A-Za-z0-9_-]{1,32}$'));
CREATE TABLE limits (layer text, subject text, limits jsonb NOT NULL, PRIMARY KEY (layer, subject));
CREATE TABLE api_keys (
    id text PRIMARY KEY, token_sha256 text NOT NULL UNIQUE, role text NOT NULL,
    client_id text REFERENCES clients, revoked boolean NOT NULL,
    CONSTRAINT agents_have_a_client CHECK ((role = 'agent') = (client_id IS NOT NULL)));
CREATE TABLE algos (venue text, algo_id text, entry jsonb NOT NULL, PRIMARY KEY (venue, algo_id));
CREATE TABLE broker_logins (
    client_id text PRIMARY KEY REFERENCES clients, id text NOT NULL, sealed text NOT NULL, expires_ms bigint);
CREATE TABLE instruments (
    exchange text, symbol text, kind text NOT NULL, segment text NOT NULL, underlying text NOT NULL,
    on_index boolean NOT NULL, tick bigint NOT NULL, lot integer NOT NULL, permitted boolean NOT NULL,
    expiry text NOT NULL, strike bigint NOT NULL, PRIMARY KEY (exchange, symbol));
CREATE TABLE reference_data (
    kind text, scope text, date text NOT NULL, sha256 text NOT NULL, rows integer NOT NULL,
    content bytea NOT NULL, summary bytea NOT NULL, PRIMARY KEY (kind, scope));
CREATE TABLE calendar_overrides (
    date text, segment text, opens text, closes text, reason text NOT NULL, PRIMARY KEY (date, segment));
CREATE TABLE demo_clock (slot text PRIMARY KEY, market_ms bigint NOT NULL, day_starts_ms bigint NOT NULL);
CREATE TABLE firm_policy (slot text PRIMARY KEY, revision text NOT NULL, sources jsonb NOT NULL);
CREATE TABLE kills (id text PRIMARY KEY, kill jsonb NOT NULL, lifted boolean NOT NULL);
CREATE TABLE policies (revision text PRIMARY KEY, sources jsonb NOT NULL);
CREATE TABLE journal_writers (
    writer text PRIMARY KEY, at_us bigint NOT NULL, seq bigint NOT NULL, hash text NOT NULL);

CREATE FUNCTION count_revision() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO revisions VALUES (TG_TABLE_NAME, 1)
    ON CONFLICT (section) DO UPDATE SET count = revisions.count + 1;
    RETURN NULL;
END $$;
"""
_POLLED = (
    "clients",
    "api_keys",
    "algos",
    "broker_logins",
    "instruments",
    "kills",
    "limits",
    "reference_data",
    "calendar_overrides",
    "demo_clock",
    "firm_policy",
)


def upgrade() -> None:
    op.execute(_TABLES)
    for table in _POLLED:
        op.execute(
            f"CREATE TRIGGER count_revision AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON {table} "
            "FOR EACH STATEMENT EXECUTE FUNCTION count_revision()"
        )
