"""The metrics of how things stand, read from this process's own copies. What is not known is left out."""

import asyncio
import shutil
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from itertools import product
from typing import get_args, get_type_hints

from prometheus_client import Metric

from gateway.clock import to_ms
from gateway.market.state import FeedState
from gateway.telemetry.families import gauge
from gateway.wiring.core import Core
from gateway.wiring.proof import ProofParts
from killswitch.switch import Mode, ScopeName

# Orders get a turn between these.
BOOKS_AT_ONCE = 500
_VERSION = version("pehra")
_FEED_STATES = get_args(get_type_hints(FeedState)["state"])


def gauges(core: Core, proof: ProofParts) -> Iterator[Metric]:
    now_ms = core.clock.now_ms()
    yield from _process(core)
    yield from _journal(core)
    yield from _proof(proof, now_ms)
    yield from _brokers(core, now_ms)


def _process(core: Core) -> Iterator[Metric]:
    problems, build = core.health.problems(), (_VERSION, core.policy.pack.revision)
    ready = {part: part not in problems for part in core.health.parts}
    kills = Counter((kill.scope, kill.mode) for kill in core.switchboard.board.engaged.values())
    by_kind = {kind: kills[kind] for kind in product(get_args(ScopeName), get_args(Mode))}
    yield gauge("info", "Always 1.", {build: 1}, "version", "policy_revision")
    yield gauge("part_ready", "1 if the part is ready, as /readyz has it.", ready, "part")
    yield gauge("requests_inside", "Requests now inside the order's path.", core.path.crowd.total)
    yield gauge("requests_waiting", "Those that wait to be decided.", core.path.crowd.seats.waiting)
    yield gauge("requests_deciding", "Those that are being decided.", core.path.crowd.seats.taken)
    yield gauge("kills_in_force", "Kill switches that are engaged.", by_kind, "scope", "mode")


def _journal(core: Core) -> Iterator[Metric]:
    journal, free = core.journal, shutil.disk_usage(core.around.data_dir).free
    yield gauge("journal_backlog_rows", "Records that wait for an insert.", journal.backlog_rows)
    yield gauge("journal_backlog_bytes", "The size of those records.", journal.backlog_bytes)
    yield gauge("journal_spool_bytes", "Records kept on local disk while inserts fail.", journal.spool_bytes)
    yield gauge("data_folder_free_bytes", "Room left on the data folder's disk.", free)


def _proof(proof: ProofParts, now_ms: int) -> Iterator[Metric]:
    age = _age(proof.checkpoints.covered_ms, now_ms)
    failing = {copier.kind: bool(copier.problem) for copier in proof.copiers}
    yield gauge("checkpoint_age_seconds", "Since all stored records were last under a checkpoint.", age)
    yield gauge("checkpoint_copy_failing", "1 if the last copy of the checkpoints failed.", failing, "to")
    if latest := proof.verifier.latest:
        is_sound, age = latest.first_bad is None, _age(to_ms(latest.at), now_ms)
        yield gauge("verification_ok", "0 if verification has found a record that is wrong.", is_sound)
        yield gauge("verification_age_seconds", "Since the verification that gave that result.", age)


def _brokers(core: Core, now_ms: int) -> Iterator[Metric]:
    cut_off = dict.fromkeys(core.in_use.ways_out, 0) | {
        name: sum(bool(breaker.problem) for breaker in broker.breakers.values())
        for name, broker in core.brokers.items()
    }
    feeds = {
        (each.broker, state): each.state == state for each in core.feed.states() for state in _FEED_STATES
    }
    ticks = filter(None, map(core.quotes.ticks.get, core.feed.wanted))
    age = _age(min((tick.received_ms for tick in ticks), default=now_ms), now_ms)
    yield gauge("oldest_quote_seconds", "The age of the oldest quote that orders and books need.", age)
    yield gauge("broker_breakers_open", "Ways out to the broker whose breaker is open.", cut_off, "broker")
    yield gauge("feed_state", "1 for the state that the broker's quotes are in.", feeds, "broker", "state")


async def book_gauges(core: Core) -> list[Metric]:
    """A process looks at the books that it reconciles, so the sum over all processes counts each once."""
    watches, generation = list(core.reconciler.watches.values()), core.redis.generation
    unknown: list[int] = []
    synced: list[int] = []
    unread = disputed = 0
    for start in range(0, len(watches), BOOKS_AT_ONCE):
        await asyncio.sleep(0)
        for watch in watches[start : start + BOOKS_AT_ONCE]:
            unread += bool(watch.failure)
            if (book := watch.book).generation == generation:
                synced.append(book.synced_at_ms)
                disputed += len(book.account.mismatches)
                if book.doubtful:
                    unknown += (order.unknown_since_ms for order in book.unknown())
    # While Redis is in doubt the books look empty, which must not pass for all being well.
    if core.redis.problem or core.redis.generation != generation:
        return []
    now_ms = core.clock.now_ms()
    waited, stalest = (_age(min(filter(None, each), default=now_ms), now_ms) for each in (unknown, synced))
    return [
        gauge("unknown_orders", "Orders that may or may not be at the broker.", len(unknown)),
        gauge("oldest_unknown_order_seconds", "How long the oldest of them has been so.", waited),
        gauge("position_mismatches", "Positions on which the book and the broker disagree.", disputed),
        gauge("books_watched", "Accounts that this process reconciles.", len(synced)),
        gauge("books_unreadable", "Those whose last read from the broker failed.", unread),
        gauge("oldest_book_seconds", "Since the stalest of them was confirmed.", stalest),
    ]


def _age(then_ms: int, now_ms: int) -> float:
    return max(now_ms - then_ms, 0) / 1000
