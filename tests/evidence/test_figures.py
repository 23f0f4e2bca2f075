"""On records made to order, each of them stored twice, as after a retried insert."""

import asyncio
import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from clickhouse_connect.driver.exceptions import DatabaseError

from audit import schema
from audit.query import Filter, JournalReader, where
from audit.record import Chain, Entry
from audit.store import READER_SETTINGS, TABLE, Connection
from audit.views import VIEWS
from gateway.evidence import lanes
from gateway.evidence.lanes import Lane
from gateway.evidence.search import Search, Searcher
from gateway.evidence.summaries import Scope, Summaries
from gateway.refusals import Refused

OPEN = datetime(2027, 1, 4, 3, 45, tzinfo=UTC)
DAY = 86_400


def at(seconds):
    return OPEN + timedelta(seconds=seconds)


def decision(name, seconds=0, client="A", op="PLACE_ORDER", exchange="NSE", algo="99999", **more):
    key, api_key, codes = more.get("key", f"key {name}"), more.get("api_key", "api"), more.get("codes", [])
    data = {
        "origin": {"caller": {"key_id": api_key}, "trace_id": f"trace {name}"},
        "idempotency_key": key,
        "op": op,
        "input": {"algo": {"generic_id": "99999"}},
        "row": {"ticket": {"exchange": exchange}},
    }
    verdict, refs = "deny" if codes else "allow", [key, f"trace {name}"]
    return Entry(
        "decision", at(seconds), data, client, f"order {name}", name, verdict, "", algo, "", codes, refs
    )


def outcome(name, result, seconds=0):
    codes = ["INVALID_ORDER"] if result == "rejected" else []
    return Entry("outcome", at(seconds), {"outcome": {"result": result}}, "A", decision_id=name, codes=codes)


def update(name, seconds, filled, value, trades=(), client="A", side="BUY", **row):
    row |= {"ticket": {"exchange": "NSE", "side": side}, "filled": filled, "filled_value": value}
    data = {"row": row, "trades": [{"trade_id": each, "quantity": 1, "price": 1} for each in trades]}
    refs = [*trades, *(row[name] for name in ("broker_order_id", "exchange_order_id") if name in row)]
    return Entry("order_update", at(seconds), data, client, f"order {name}", refs=refs)


async def stored(rig, *entries):
    chain = Chain("writer")
    rows = b"".join(map(chain.seal, entries))
    for _ in range(2):
        await rig.connection.insert(rows)


async def summary(rig, name, columns, **scope):
    rows = await Summaries(Lane([rig.reader], 30, 1)).rows(name, Scope(**scope))
    return [tuple(row[column] for column in columns.split()) for row in rows]


async def found(rig, size=50, **search):
    searcher, names, after = Searcher(Lane([rig.reader], 30, 1)), [], None
    while True:
        bodies, after = await searcher.page(Search(**search), size, after)
        names += [json.loads(body)["decision_id"] for body in bodies]
        if after is None:
            return names


async def test_a_denial_counts_once_under_each_of_its_reasons(rig):
    await stored(rig, decision("a", codes=["X", "Y"]), decision("b", 1, "B", codes=["Y"]), decision("c"))

    assert await summary(rig, "denials", "code denials clients") == [("Y", 2, 2), ("X", 1, 1)]
    assert await summary(rig, "denials", "code last", client_id="B") == [
        ("Y", "2027-01-04T09:15:01.000000+05:30")
    ]


async def test_the_busiest_second_rolls_and_counts_an_exchanges_segments_together(rig):
    await stored(
        rig,
        *(decision(f"a{seconds}", seconds) for seconds in (0.6, 0.9, 1.6, 5)),
        decision("option", 1.1, exchange="NFO"),
        decision("registered", 1.2, algo="7"),
        decision("elsewhere", 1, exchange="BSE"),
        decision("denied", 1, codes=["X"]),
        decision("stopped", 1),
        outcome("stopped", "not_sent", 20),
    )
    columns = "venue rolling_second calendar_second unregistered_rolling_second requests ending_at"

    assert await summary(rig, "busiest-second", columns, since=at(0), before=at(10)) == [
        ("NSE", 4, 3, 3, 6, "2027-01-04T09:15:01.200000+05:30"),
        ("BSE", 1, 1, 1, 1, "2027-01-04T09:15:01.000000+05:30"),
    ]


async def test_the_ratio_counts_what_may_have_reached_the_exchange_and_each_trade_once(rig):
    await stored(
        rig,
        *map(decision, ("a", "unknown", "rejected", "stopped")),
        decision("m", op="MODIFY_ORDER"),
        decision("c", op="CANCEL_ORDER"),
        decision("idle", client="B"),
        *(outcome(*each) for each in (("a", "accepted"), ("rejected", "rejected"), ("stopped", "not_sent"))),
        update("a", 1, 1, 1, ["1"]),
        update("a", 2, 3, 3, ["1", "2", "3"]),
        update("outside", 2, 1, 1, ["9"], origin="outside"),
    )
    columns = "client_id places modifies cancels trades ratio"

    assert await summary(rig, "order-to-trade", columns) == [("A", 2, 1, 1, 3, 1.33), ("B", 1, 0, 0, 0, None)]
    assert await summary(rig, "order-to-trade", "trades", since=at(1.5)) == [(2,)]


async def test_turnover_is_exact_and_a_fill_belongs_to_one_period(rig):
    huge = 9_007_199_254_740_993
    await stored(
        rig,
        update("a", 0, 0, 0),
        update("a", 1, 4, 40_000),
        update("a", 2, 4, 40_000),
        update("a", DAY, 10, 100_025),
        update("a", 40 * DAY, 10, 100_025),
        update("b", DAY, 1, huge, side="SELL", origin="outside"),
    )

    assert await summary(rig, "turnover", "orders bought sold turnover of_which_outside") == [
        (2, "10.0025", "900719925474.0993", "900719925484.1018", "900719925474.0993")
    ]
    assert await summary(rig, "turnover", "day bought", daily=True) == [
        ("2027-01-04", "4.00"),
        ("2027-01-05", "6.0025"),
    ]
    assert await summary(rig, "turnover", "bought", since=at(2)) == [("6.0025",)]
    assert await summary(rig, "turnover", "bought", since=at(2 * DAY)) == []


async def test_every_view_shows_a_record_once(rig):
    action = Entry("of_tomorrow", at(0), {"origin": {"caller": {"key_id": "k"}}, "reason": "Why."})
    await stored(rig, decision("a"), decision("b", codes=["X"]), update("a", 1, 2, 25, ["1"]), action)
    counts = {name: rig.clickhouse.command(f"SELECT count() FROM {name}") for name in VIEWS}

    assert counts == dict.fromkeys(VIEWS, 1) | {"pehra_records": 4, "pehra_decisions": 2}
    assert rig.clickhouse.query("SELECT sum(value) FROM pehra_fills").first_row == (Decimal("0.0025"),)


async def test_a_number_finds_the_decisions_of_every_order_that_has_it(rig):
    await stored(
        rig,
        decision("a", 0),
        decision("b", 1, "B"),
        decision("c", 2),
        decision("lookalike", 3, key="7"),
        update("a", 9, 1, 1, ["7"], exchange_order_id="8"),
        update("b", DAY, 1, 1, ["7"], "B"),
        update("c", 9, 0, 0, broker_order_id="7"),
    )

    assert await found(rig, trade_id="7") == ["b", "a"]
    assert await found(rig, trade_id="7", client_id="B", before=at(5)) == ["b"]
    assert await found(rig, trade_id="7", exchange_order_id="8") == ["a"]
    assert await found(rig, broker_order_id="7") == ["c"]
    assert await found(rig, exchange_order_id="7") == await found(rig, trace_id="7") == []
    assert await found(rig, id="7") == ["lookalike", "c", "b", "a"]
    for name in ("a", "order a", "trace a", "key a", "8"):
        assert await found(rig, id=name) == ["a"]


@pytest.mark.parametrize("size", [1, 2, 3])
async def test_a_key_is_of_either_kind_and_its_pages_have_no_gap_or_repeat(rig, size):
    kinds = [{"key": "k"}, {"api_key": "k"}, {"api_key": "k"}, {"api_key": "k"}, {"key": "k"}, {}]
    kinds.append({"key": "k", "api_key": "k"})
    await stored(rig, *(decision(str(number), number, **kind) for number, kind in enumerate(kinds)))

    assert await found(rig, size, key="k") == list("643210")
    assert await found(rig, size, key_id="k") == list("6321")
    assert await found(rig, size, idempotency_key="k") == list("640")


async def test_a_key_that_a_request_only_mentions_is_not_its_key(rig):
    posing = decision("posing", api_key="नाम@x", key='"key_id":"k"')
    posing.data["sir"] = {"key_id": "k"}
    await stored(rig, posing)

    assert (await found(rig, key_id="k"), await found(rig, key_id="नाम@x")) == ([], ["posing"])


async def test_a_merge_gives_small_inserts_the_indexes_that_searches_use(rig):
    await stored(rig, decision("a", api_key="k"))
    rig.clickhouse.command(f"OPTIMIZE TABLE {TABLE} FINAL")

    for part in ("client_id", "symbol", "algo_id", "strategy_id", "key_id", "code", "order_id", "ref"):
        condition, parameters = where(Filter(None, **{part: "absent"}))
        plan = rig.clickhouse.raw_query(
            f"EXPLAIN indexes = 1 SELECT body FROM {TABLE} WHERE {condition}", parameters
        )
        assert b"Granules: 0/1" in plan, part


async def test_a_table_of_the_first_release_is_upgraded_in_place(rig):
    rig.clickhouse.command(f"DROP TABLE {TABLE} SYNC")
    rig.clickhouse.command(f"CREATE TABLE {TABLE} ({schema.COLUMNS}) ENGINE = MergeTree {schema.LAYOUT}")
    await stored(rig, decision("old", api_key="k"), decision("other"))
    for _ in range(2):
        await rig.connection.create_table()
    await rig.connection.insert(Chain("later").seal(decision("new", 1, api_key="k")))

    assert await found(rig, key_id="k") == ["new", "old"]
    assert await found(rig, client_id="A", algo_id="99999") == ["new", "other", "old"]


async def test_a_start_alters_nothing_that_is_up_to_date(rig):
    definitions = "".join(
        rig.clickhouse.query("SELECT create_table_query FROM system.tables").result_columns[0]
    )

    assert [sign for sign, _ in schema.aids() if sign not in definitions] == []


async def test_a_user_who_may_not_make_views_can_still_write(rig, monkeypatch):
    real = type(rig.clickhouse).command

    def command(client, statement, *rest, **options):
        if statement.startswith(("ALTER", "CREATE OR REPLACE VIEW")):
            raise DatabaseError("Not enough privileges.")
        return real(client, statement, *rest, **options)

    monkeypatch.setattr(type(rig.clickhouse), "command", command)
    rig.clickhouse.command(f"DROP TABLE {TABLE} SYNC")
    rig.clickhouse.command("DROP VIEW pehra_fills")
    await rig.connection.create_table()
    await stored(rig, decision("a"))

    assert await found(rig) == ["a"]


@pytest.mark.parametrize(
    ("limit", "work"),
    [
        ({"max_execution_time": "0.05"}, "sum(cityHash64(number))"),
        ({"max_memory_usage": 1 << 24}, "length(groupArray(number))"),
    ],
)
async def test_a_query_past_a_limit_is_too_broad(rig, limit, work):
    connection = Connection(f"chdb://{rig.clickhouse.path}", READER_SETTINGS | limit, 30)
    lane = Lane([JournalReader(connection)], 30, 1)
    with pytest.raises(Refused) as refusal:
        async with lane.reader() as reader:
            await reader.select(["n"], f"SELECT {work} AS n FROM numbers(300000000)", {})
    await connection.close()

    assert refusal.value.reasons[0].code == "TOO_BROAD"


async def test_a_full_queue_turns_new_work_away_but_not_work_that_has_begun(rig, monkeypatch):
    monkeypatch.setattr(lanes, "WAITING_MAX", 1)
    lane = Lane([rig.reader], 30, 1)

    async def search(**how):
        async with lane.reader(**how) as reader:
            return await reader.page(Filter(None), 1)

    async with lane.reader():
        queued = asyncio.gather(search(), search(begun=True))
        await asyncio.sleep(0)
        with pytest.raises(Refused, match="Too many searches"):
            await asyncio.wait_for(search(), 5)

    assert await queued == [([], None)] * 2
