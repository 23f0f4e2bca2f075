"""Signed checkpoints."""

from alembic import op

revision = "3"
down_revision = "2"

_CHANGES = """
CREATE TABLE signing_key (slot text PRIMARY KEY, sealed text NOT NULL);
CREATE TABLE checkpoints (
    number bigint PRIMARY KEY, line text NOT NULL, hands_over boolean NOT NULL,
    expired_before_us bigint NOT NULL);
CREATE INDEX handovers ON checkpoints (number) WHERE hands_over;
CREATE TABLE checkpoint_spans (
    writer text, last bigint, checkpoint bigint NOT NULL, records bigint NOT NULL,
    earliest_us bigint NOT NULL, latest_us bigint NOT NULL, PRIMARY KEY (writer, last));
CREATE INDEX spans_by_time ON checkpoint_spans (latest_us);
CREATE TABLE checkpoint_writers (
    writer text PRIMARY KEY, at_us bigint NOT NULL, seq bigint NOT NULL, hash text NOT NULL, ends bigint);
CREATE TABLE checkpoint_gaps (writer text, first bigint, last bigint NOT NULL, PRIMARY KEY (writer, first));
CREATE TABLE proof_progress (task text PRIMARY KEY, position bigint NOT NULL);
"""


def upgrade() -> None:
    op.execute(_CHANGES)
