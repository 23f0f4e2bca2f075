"""One gateway with the compose file's settings, roles and grants. The last test stops it."""

import asyncio
import itertools
import json
import re
import signal
import sys

import pytest
import pytest_asyncio
from sqlalchemy import inspect, text

from audit import schema
from audit.query import JournalReader
from audit.record import Chain, Entry
from audit.replicas import with_quorum
from audit.store import TABLE, WRITER_SETTINGS, Connection, JournalDown
from gateway.backup import database_copy
from gateway.candles import shelf
from gateway.clock import Clock
from gateway.directory.database import Database
from gateway.directory.install import open_install
from gateway.directory.vault import Vault
from gateway.drill.calls import cancel, place
from gateway.drill.scratch import scratch_environment
from gateway.errors import CannotStart, Unavailable
from gateway.operations.grants import RIGHTS, explaining_missing_rights, grant, require_rights
from gateway.operations.migrate import migrate
from gateway.settings import Settings
from tests.account import Account, eventually
from tests.operations.compose import ROOT, secrets_in
from tests.operations.deployment import Deployment
from tests.operations.doorkeeper import GRANTS

pytestmark = pytest.mark.asyncio(loop_scope="module")

ROW = Chain("writer").seal(Entry("test", Clock().now(), {}))
_names = (f"scratch{number}" for number in itertools.count())


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def site():
    patient = {"drain_seconds": 600, "broker_timeout_seconds": 30, "quote_age_ms": 120_000}
    async with Deployment(4, patient, gateways=1) as site:
        yield site


async def scratch_database(site, engine=None):
    await site.journal.run(f"CREATE DATABASE {(name := next(_names))}")
    if engine:
        await site.journal.run(
            f"CREATE TABLE {name}.{TABLE} ({schema.COLUMNS}) ENGINE = {engine} {schema.LAYOUT}"
        )
    return name


@pytest_asyncio.fixture(loop_scope="module")
async def connect():
    made = []

    def connect(url, quorum=None):
        made.append(Connection(with_quorum(url, quorum), WRITER_SETTINGS, 30))
        return made[-1]

    yield connect
    await asyncio.gather(*(each.close() for each in made))


async def test_every_table_has_its_grants(site):
    with database_copy.transaction(site.postgres_as("pehra_owner")) as connection:
        found = inspect(connection)

        assert set(found.get_table_names()) == set(RIGHTS)
        assert found.get_sequence_names() == found.get_view_names() == []


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE checkpoints SET number = 0",
        "DELETE FROM checkpoints",
        "DELETE FROM checkpoint_spans",
        "UPDATE policies SET sources = '{}'",
        "DELETE FROM policies",
        "DELETE FROM kills",
        "UPDATE kills SET kill = '{}'",
        "DELETE FROM journal_writers",
        "TRUNCATE sessions",
        "DROP TABLE sessions",
        "ALTER TABLE clients DISABLE TRIGGER USER",
        "CREATE TABLE more (n int)",
        "CREATE TEMPORARY TABLE kills (n int)",
    ],
)
async def test_the_gateways_role_cannot_rewrite_history_or_tables(site, statement):
    with (
        pytest.raises(Unavailable, match="InsufficientPrivilege"),
        database_copy.transaction(site.postgres_as("pehra_gateway")) as connection,
    ):
        connection.execute(text(statement))


@pytest.mark.parametrize(
    ("role", "why"), [("pehra", "owner"), ("pehra_owner", "owner"), ("nobody", "no role"), ("\0", "no role")]
)
async def test_a_role_that_grants_would_not_limit_is_refused(site, role, why):
    with (
        pytest.raises(CannotStart, match=why),
        database_copy.transaction(site.postgres_as("pehra_owner")) as db,
    ):
        grant(db, role)


async def test_only_the_owner_is_told_that_it_has_granted(site):
    with pytest.raises(CannotStart, match="Only the tables' owner"):
        await migrate(Settings(postgres_url=site.postgres_as("pehra_gateway")), "pehra_gateway")


async def test_a_start_on_a_database_that_was_not_migrated_says_what_to_run(site):
    database = Database(site.postgres_as("pehra_gateway", "postgres"))
    with pytest.raises(CannotStart, match="pehra migrate"), explaining_missing_rights():
        await open_install(database, Vault("k" * 32), None, demo=False)
    database.close()


async def test_a_start_names_the_table_that_lacks_a_grant(site):
    with database_copy.transaction(site.postgres_as("pehra")) as connection:
        connection.execute(text("REVOKE UPDATE ON kills FROM pehra_gateway"))
        connection.execute(text("SET LOCAL ROLE pehra_gateway"))
        with pytest.raises(CannotStart, match=r"a grant on kills\."):
            require_rights(connection)
        connection.rollback()


async def test_a_gateway_trades_signs_and_searches_within_its_grants(site, connect):
    account, calls = Account(site.calls[0], 3), site.calls[0]
    order = await account.submit(place())
    await account.submit(cancel(order["order_id"]))
    await account.set_limits(order_value="400000")
    kill = {"scope": "client", "target": "DEMO4", "reason": "A test."}
    engaged = await calls.call("risk", "POST", "/v1/kill-switches", kill)
    replies = [
        await calls.call("risk", "DELETE", f"/v1/kill-switches/{engaged.body['id']}?reason=Over"),
        await calls.call("compliance", "POST", "/v1/audit/checkpoints"),
        await calls.call("compliance", "GET", f"/v1/decisions?client_id={account.id}"),
    ]
    await shelf.make_table(connect(site.gateway_url("pehra")))

    assert [reply.http < 300 for reply in replies] == [True] * 3, replies
    assert [write["op"] for write in await account.ledger()] == ["place", "cancel"]
    assert site.doorkeeper.refused == []


async def test_the_images_health_check_passes(site):
    command = json.loads(re.search(r"HEALTHCHECK[^\[]+(\[.+\])", (ROOT / "Dockerfile").read_text())[1])
    environment = scratch_environment({"data_dir": site.nodes[0].gateway.data_dir})
    check = await asyncio.create_subprocess_exec(sys.executable, *command[1:], env=environment)

    assert await check.wait() == 0


async def test_clickhouse_can_read_the_grants(site):
    for each in GRANTS:
        assert b"GrantQuery" in await site.journal.run(f"EXPLAIN AST {each} TO pehra_gateway")


async def test_only_the_gateways_token_can_write_to_opa_and_only_its_own_part(site):
    async def status(method, path, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        url = f"http://127.0.0.1:{site.opa_port}{path}"
        async with site.calls[0].session.request(method, url, data="package x", headers=headers) as reply:
            return reply.status

    token = secrets_in(site.copy)["OPA_TOKEN"]
    assert [await status("PUT", "/v1/policies/pehra_x", each) for each in ("", "guess", token)] == [
        401,
        401,
        200,
    ]
    assert await status("PUT", "/v1/data/pehra_x", token) == 401
    assert await status("GET", "/health", "") == 200


async def test_a_table_that_does_not_sync_is_refused_until_its_owner_mends_it(site, connect):
    name = await scratch_database(site, "MergeTree")
    with pytest.raises(JournalDown, match=r"lacks the settings fsync_after_insert = 1.*pehra migrate"):
        await connect(site.gateway_url(name)).create_table()

    await connect(site.owner_url(name)).create_table()
    await connect(site.gateway_url(name)).create_table()


async def test_a_missing_table_that_the_gateway_may_not_make_is_reported(site, connect):
    with pytest.raises(JournalDown, match=r"ACCESS_DENIED.*pehra migrate"):
        await connect(site.gateway_url(await scratch_database(site))).create_table()


async def test_an_engine_that_drops_rows_is_refused(site, connect):
    with pytest.raises(JournalDown, match="may drop records"):
        await connect(site.owner_url(await scratch_database(site, "ReplacingMergeTree"))).create_table()


async def test_a_quorum_is_refused_on_a_table_that_is_not_replicated(site, connect):
    connection = connect(site.gateway_url("pehra"), quorum=2)
    for attempt in (connection.create_table, JournalReader(connection).has_records):
        with pytest.raises(JournalDown, match="is not replicated"):
            await attempt()


async def test_a_replicated_table_needs_a_quorum_and_a_replica_that_can_catch_up(site, connect):
    name = await scratch_database(site)
    await connect(site.owner_url(name), quorum=2).create_table()
    definition = await site.journal.run(f"SHOW CREATE TABLE {name}.{TABLE}")

    assert b" replicated_deduplication_window = 0" in definition
    assert b"min_compressed_bytes_to_fsync_after_fetch = 1" in definition
    with pytest.raises(JournalDown, match="PEHRA_CLICKHOUSE_QUORUM is not set"):
        await connect(site.gateway_url(name)).create_table()
    # Alone, this replica would answer that there are no records.
    with pytest.raises(JournalDown, match="TABLE_IS_READ_ONLY"):
        await JournalReader(connect(site.gateway_url(name), quorum=2)).has_records()


async def test_an_insert_asks_for_the_quorum_and_an_unknown_status_is_no_acknowledgement(site, connect):
    name = await scratch_database(site, "MergeTree")
    site.doorkeeper.spoiled[name, "INSERT"] = 319, "UNKNOWN_STATUS_OF_INSERT"
    with pytest.raises(JournalDown):
        await connect(site.gateway_url(name), quorum=2).insert(ROW)

    wanted = {
        "insert_quorum": "2",
        "insert_quorum_parallel": "1",
        "insert_deduplicate": "0",
        "async_insert": "0",
    }
    assert wanted.items() <= site.doorkeeper.last_settings[name].items()
    assert await site.journal.run(f"SELECT count() FROM {name}.{TABLE}") == b"1\n"


async def test_an_https_address_is_never_called_in_plain_text(site, connect):
    name = await scratch_database(site, "MergeTree")
    with pytest.raises(JournalDown):
        await connect(site.gateway_url(name).replace("http:", "https:")).insert(ROW)

    assert name not in site.doorkeeper.last_settings


async def test_a_stop_tells_the_balancer_and_then_sees_every_order_through(site):
    calls, process = site.calls[0], site.nodes[0].gateway.process
    trader, other = Account(calls, 1), Account(calls, 2)
    await other.submit(place())

    async def is_draining():
        return (await calls.call(None, "GET", "/healthz"))[:2] == (503, {"status": "draining"})

    async def has_decided(count):
        return len((await calls.call("risk", "GET", "/v1/decisions?client_id=DEMO1")).body["items"]) == count

    async def is_turned_away():
        return "it is stopping" in str((await other.send(place(quantity=10**6))).body)

    process.send_signal(signal.SIGTERM)
    await eventually(is_draining)
    during_notice = await trader.send(place())
    assert (during_notice.http, during_notice.headers["Connection"]) == (201, "close")
    assert (await calls.call(None, "GET", "/readyz")).http == 503

    site.broker.freeze()
    inside = asyncio.create_task(trader.submit(place(quantity=7)))
    await eventually(lambda: has_decided(2))
    process.send_signal(signal.SIGTERM)
    await eventually(is_turned_away)
    cancelling = asyncio.create_task(trader.submit(cancel(during_notice.body["order_id"])))
    await eventually(lambda: has_decided(3))
    kill = {"scope": "client", "target": "DEMO4", "reason": "A test."}
    assert (await calls.call("risk", "POST", "/v1/kill-switches", kill)).http == 201
    site.broker.thaw()

    answers = await asyncio.gather(inside, cancelling)
    assert await asyncio.to_thread(process.wait, 60) == 0
    assert sorted(write["op"] for write in await trader.ledger()) == ["cancel", "place", "place"]
    outcomes = {each["decision_id"] for each in await site.final_records() if each["kind"] == "outcome"}
    assert {answer["decision_id"] for answer in answers} <= outcomes
    assert await site.reconcilers() == 0
