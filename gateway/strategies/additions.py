"""Stores new strategies, within each client's limits. Those that wait at the same moment share a transaction."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakValueDictionary

from sqlalchemy import Connection, Row

from gateway.background import Background
from gateway.book.book import DUPLICATE_MS
from gateway.ids import ids_from
from gateway.policy.reasons import Reason
from gateway.refusals import CONFLICT, TOO_MANY_TRIES, Refused
from gateway.strategies.batches import Batches
from gateway.strategies.language.plan import sir_hash
from gateway.strategies.life import Strategy
from gateway.strategies.roster import sign_on
from gateway.strategies.rows import changing_part, from_rows, json_of, text_of
from gateway.strategies.settings import StrategySettings
from gateway.strategies.store import Store, in_turn

# In one order everywhere, so that two processes never wait for each other. The server takes any batch
# for 100 rows, and could spend longer compiling the next query than running it.
_LOCK = """
SELECT pg_advisory_xact_lock(hash), set_config('jit', 'off', true)
FROM (SELECT hashtext('strategies ' || unnest(%s::text[])) AS hash ORDER BY 1) AS clients
"""
_OWN = "FROM strategies AS old WHERE old.client_id = new.client_id"
_STANDINGS = f"""
SELECT first.terms, first.life, first.version, first.owner,
    (SELECT count(*) {_OWN} AND old.strategy_id = new.strategy_id) AS namesakes,
    (SELECT count(*) {_OWN} AND old.owner IS NOT NULL) AS live,
    (SELECT count(*) {_OWN} AND old.id >= new.recent_from) AS recent,
    (SELECT old.strategy_id {_OWN} AND new.refuses_twins AND old.sir_hash = new.sir_hash
        AND (old.owner IS NOT NULL OR old.id >= new.twins_from) ORDER BY old.id DESC LIMIT 1) AS twin
FROM ROWS FROM (json_to_recordset(%s::json) AS (
    client_id text, strategy_id text, key_digest text, sir_hash text,
    recent_from text, twins_from text, refuses_twins boolean
)) WITH ORDINALITY AS new
LEFT JOIN LATERAL (SELECT * {_OWN} AND old.key_digest = new.key_digest LIMIT 1) AS first ON true
ORDER BY ordinality
"""  # noqa: S608
_INSERT = "INSERT INTO strategies SELECT * FROM json_populate_recordset(NULL::strategies, %s::json)"

# The strategy that already has its key, or why there is no room for it. None if it is stored.
_Obstacle: TypeAlias = Strategy | Reason | None


class _Asked(NamedTuple):
    row: dict[str, object]
    question: dict[str, object]


class Additions:
    def __init__(
        self, store: Store, settings: StrategySettings, process: str, background: Background
    ) -> None:
        self._store = store
        self._settings = settings
        self._process = process
        self._batches = Batches(self._write, background)
        self._turns = WeakValueDictionary[str, asyncio.Semaphore]()

    async def add(self, new: Strategy, *, refuse_twins: bool) -> Strategy | None:
        """Returns the strategy that already has its key, and then adds nothing. Raises `Refused`."""
        # A batch is judged against what is stored, so it must not hold two of one client's.
        async with in_turn(self._turns.setdefault(new.terms.client_id, asyncio.Semaphore())):
            obstacle = await self._batches.join(_asked(new, refuse_twins))
        if isinstance(obstacle, Reason):
            raise Refused(obstacle)
        return obstacle

    async def _write(self, batch: Sequence[_Asked]) -> list[_Obstacle]:
        return await self._store.run(partial(self._transact, batch))

    def _transact(self, batch: Sequence[_Asked], db: Connection) -> list[_Obstacle]:
        db.exec_driver_sql(_LOCK, ([each.row["client_id"] for each in batch],))
        standings = db.exec_driver_sql(_STANDINGS, (json_of(each.question for each in batch),))
        obstacles = list(map(self._obstacle, batch, standings))
        if rows := [each.row for each, obstacle in zip(batch, obstacles, strict=True) if obstacle is None]:
            sign_on(db, self._process)
            db.exec_driver_sql(_INSERT, (json_of(rows),))
        return obstacles

    def _obstacle(self, asked: _Asked, found: Row[Any]) -> _Obstacle:
        if found.terms:
            return from_rows([found])[0]
        if found.namesakes:
            name = asked.row["strategy_id"]
            message = f"This client already has a strategy named `{name}`. Choose another name."
            return CONFLICT.because(message, "strategy_id")
        if (live := found.live) >= (most := self._settings.strategies_per_client):
            message = f"This client has {live} unfinished strategies, and may have {most}. Cancel one first."
            return CONFLICT.because(message, live, most)
        if (recent := found.recent) >= (most := self._settings.strategies_per_minute):
            message = f"This client has made {recent} strategies within a minute. Wait a minute."
            return TOO_MANY_TRIES.because(message, recent, most)
        return _twin_of(found.twin) if found.twin else None


def _asked(new: Strategy, refuse_twins: bool) -> _Asked:
    terms = new.terms
    names = {name: getattr(terms, name) for name in ("client_id", "strategy_id", "key_digest")}
    names["sir_hash"] = sir_hash(terms.plan)
    question = {
        "recent_from": ids_from(terms.created_ms - 60_000),
        "twins_from": ids_from(terms.created_ms - DUPLICATE_MS),
        "refuses_twins": refuse_twins,
    }
    return _Asked(names | changing_part(new) | {"terms": text_of(terms)}, names | question)


def _twin_of(strategy_id: str) -> Reason:
    message = f"Strategy `{strategy_id}` means the same, and is unfinished or was only just made."
    remedy = "Read that strategy. To have both, send this one again with `intended_duplicate`."
    return Reason("DUPLICATE_ORDER", message, strategy_id, None, remedy)
