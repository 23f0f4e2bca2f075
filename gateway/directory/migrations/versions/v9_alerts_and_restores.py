"""Alerts and restores."""

from alembic import op

revision = "9"
down_revision = "8"

_CHANGES = """
CREATE TABLE restores (
    id text PRIMARY KEY, backup_id text NOT NULL, lacks_from_ms bigint NOT NULL, lacks_to_ms bigint NOT NULL,
    kill_id text NOT NULL, kept_broker_logins boolean NOT NULL);
CREATE TABLE alert_destinations (
    name text PRIMARY KEY, kind text NOT NULL, shown text NOT NULL, topics text[] NOT NULL, sealed text NOT NULL);
CREATE TRIGGER count_revision AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON alert_destinations
    FOR EACH STATEMENT EXECUTE FUNCTION count_revision();
CREATE TABLE alert_conditions (
    topic text, key text, text text NOT NULL, urgent boolean NOT NULL, seen_ms bigint NOT NULL, alert_id text,
    PRIMARY KEY (topic, key));
CREATE INDEX alert_conditions_untold ON alert_conditions (topic) WHERE alert_id IS NULL;
CREATE TABLE alerts (
    id text PRIMARY KEY, topic text NOT NULL, at_ms bigint NOT NULL, count integer NOT NULL, items text[] NOT NULL);
CREATE INDEX alerts_by_age ON alerts (at_ms);
CREATE TABLE alert_deliveries (
    alert_id text REFERENCES alerts ON DELETE CASCADE, destination text, state text NOT NULL,
    attempts integer NOT NULL, due_ms bigint, problem text, PRIMARY KEY (alert_id, destination));
CREATE INDEX alert_deliveries_due ON alert_deliveries (due_ms) WHERE due_ms IS NOT NULL;

-- Kills that ended before there were alerts are no news.
INSERT INTO alert_conditions
    SELECT topic, id, '', false, 0, '' FROM kills, unnest(ARRAY['kill_engaged', 'kill_lifted']) AS topic WHERE lifted;
"""


def upgrade() -> None:
    op.execute(_CHANGES)
