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
    id text PRIMARY KEY, status text NOT NULL, segments text[] NOT NULL, order_value bigint NOT NULL,
    exposure bigint NOT NULL, collar_bps integer NOT NULL, orders_per_second integer NOT NULL,
    daily_loss bigint NOT NULL,
    CONSTRAINT plain_id CHECK (id ~ '^[A-Za-z0-9_-]{1,32}$'),
    CONSTRAINT usable_limits CHECK (orders_per_second >= 1 AND daily_loss > 0));
CREATE TABLE api_keys (
    id text PRIMARY KEY, token_sha256 text NOT NULL UNIQUE, role text NOT NULL,
    client_id text REFERENCES clients, revoked boolean NOT NULL,
    CONSTRAINT agents_have_a_client CHECK ((role = 'agent') = (client_id IS NOT NULL)));
CREATE TABLE algos (
    client_id text REFERENCES clients, venue text, algo_id text, PRIMARY KEY (client_id, venue, algo_id));
CREATE TABLE broker_logins (
    client_id text PRIMARY KEY REFERENCES clients, id text NOT NULL, sealed text NOT NULL, expires_ms bigint);
CREATE TABLE instruments (
    exchange text, symbol text, kind text NOT NULL, segment text NOT NULL, underlying text NOT NULL,
    on_index boolean NOT NULL, tick bigint NOT NULL, lot integer NOT NULL, permitted boolean NOT NULL,
    PRIMARY KEY (exchange, symbol));
CREATE TABLE trading_days (date text PRIMARY KEY, starts_ms bigint NOT NULL, hours jsonb NOT NULL, banned text[]);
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
_POLLED = ("clients", "api_keys", "algos", "broker_logins", "instruments", "trading_days", "kills")


def upgrade() -> None:
    op.execute(_TABLES)
    for table in _POLLED:
        op.execute(
            f"CREATE TRIGGER count_revision AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON {table} "
            "FOR EACH STATEMENT EXECUTE FUNCTION count_revision()"
        )
