"""What a serving gateway may do to each table of PostgreSQL. It owns none, so it can alter or empty none."""

from collections.abc import Iterator
from contextlib import contextmanager

from psycopg.errors import InsufficientPrivilege
from sqlalchemy import Connection, text

from gateway.errors import CannotStart

_READ = ("SELECT",)
_APPEND = (*_READ, "INSERT")
_AMEND = (*_APPEND, "UPDATE")
_REMOVE = (*_APPEND, "DELETE")

_TABLES_BY_RIGHTS = {
    _READ: "alembic_version restores",
    _APPEND: "checkpoints checkpoint_spans policies sign_off_contents",
    (*_APPEND, "UPDATE (lifted)"): "kills",
    _AMEND: """
        install revisions sealing signing_key journal_writers checkpoint_writers proof_progress people api_keys
        key_logins static_ips clients limits firm_policy sign_offs shadow shadow_counts alert_deliveries
        instruments demo_clock""",
    _REMOVE: "sessions invitations checkpoint_gaps alerts",
    (*_AMEND, "DELETE"): """
        algos calendar_overrides reference_data broker_accounts broker_logins login_codes sign_in_tries claims
        approvals strategies strategy_runners alert_conditions alert_destinations console_links""",
}
RIGHTS = {table: rights for rights, tables in _TABLES_BY_RIGHTS.items() for table in tables.split()}

# A superuser counts as a member of every role.
_ACTS_AS_OWNER = """
SELECT pg_has_role(pg_roles.oid, relowner, 'MEMBER') FROM pg_roles, pg_class
WHERE rolname = :role AND pg_class.oid = 'install'::regclass
"""
_IS_OWNER = "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'install'::regclass"
_LACKING = """
SELECT name FROM unnest(CAST(:tables AS text[]), CAST(:rights AS text[])) AS wanted (name, "right")
WHERE NOT CASE WHEN "right" = 'DELETE' THEN has_table_privilege(name, "right")
    ELSE has_any_column_privilege(name, "right") END
"""
_ASK_THE_OWNER = "Run `pehra migrate --grant-to ROLE` as its owner, and start again."


def grant(connection: Connection, role: str) -> None:
    """Leaves the role with exactly `RIGHTS` on Pehra's tables."""
    # To anyone else's GRANT, PostgreSQL answers with a mere warning.
    if not connection.scalar(text(_IS_OWNER)):
        raise CannotStart("Only the tables' owner can grant rights. Give its URL as PEHRA_POSTGRES_URL.")
    is_nameable = role.isprintable()
    acts_as_owner = connection.scalar(text(_ACTS_AS_OWNER), {"role": role}) if is_nameable else None
    if acts_as_owner is None:
        raise CannotStart(f"PostgreSQL has no role {role!r}. Create it first.")
    if acts_as_owner:
        raise CannotStart(f"{role!r} can act as the tables' owner, so no grant would limit it. Name another.")
    name = connection.dialect.identifier_preparer.quote_identifier(role)
    for table, rights in RIGHTS.items():
        connection.exec_driver_sql(f"REVOKE ALL ON {table} FROM {name}")
        connection.exec_driver_sql(f"GRANT {', '.join(rights)} ON {table} TO {name}")


def require_rights(connection: Connection) -> None:
    """At start, or a missing grant could first show when someone engages a kill."""
    wanted = [(table, right.split()[0]) for table, rights in RIGHTS.items() for right in rights]
    tables, rights = map(list, zip(*wanted, strict=True))
    if lacking := sorted(set(connection.scalars(text(_LACKING), {"tables": tables, "rights": rights}))):
        raise CannotStart(f"The database needs a grant on {', '.join(lacking)}. {_ASK_THE_OWNER}")


@contextmanager
def explaining_missing_rights() -> Iterator[None]:
    try:
        yield
    except CannotStart as refusal:
        if InsufficientPrivilege.__name__ not in str(refusal):
            raise
        raise CannotStart(f"The database needs a migration or a grant. {_ASK_THE_OWNER}") from None
