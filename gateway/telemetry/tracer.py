"""Picks the requests to trace, and sends their spans to a collector in the background."""

import asyncio
import random
import time
from importlib import import_module
from itertools import chain
from typing import NamedTuple

import aiohttp
import structlog

from gateway.journal.records import CallerTrace, Origin
from gateway.pipeline.answers import Answer
from gateway.pipeline.laps import Laps
from gateway.pipeline.proposal import Proposal
from gateway.telemetry.settings import TelemetrySettings
from gateway.telemetry.tally import UNPARSED
from gateway.telemetry.ways import CALLERS_WAYS, door_of, way_of

STEP_SECONDS = 1.0
# For each step. Callers choose what is sampled, so this also bounds what they can make tracing cost.
WAITING_MAX = 200
SEND_SECONDS_MAX = 3.0

log = structlog.get_logger()


class Traced(NamedTuple):
    """All that a collector is told of one request. None of it is the caller's own text."""

    op: str
    way: str
    status: str
    codes: list[str]
    trace_id: str
    decision_id: str | None
    caller_trace: CallerTrace | None
    laps: Laps
    # The moment of the answer, on the laps' clock and in nanoseconds since the epoch.
    ended: float
    ended_ns: int


class Tracer:
    def __init__(self, url: str, settings: TelemetrySettings, instance_id: str) -> None:
        self.fates = {"exported": 0, "dropped": 0, "failed": 0}
        self._url = url
        self._headers = {name: value.get_secret_value() for name, value in settings.otlp_headers.items()}
        self._headers["Content-Type"] = "application/x-protobuf"
        self._ratio = settings.trace_sample_ratio
        self._instance_id = instance_id
        self._waiting: dict[str | None, list[Traced]] = {}
        self._count = 0
        self._session: aiohttp.ClientSession | None = None
        self._problem: str | None = None

    def note_answer(self, proposal: Proposal, answer: Answer) -> None:
        self._note(proposal.sir.op, way_of(proposal), proposal.origin, answer, proposal.laps)

    def note_unparsed(self, origin: Origin, answer: Answer) -> None:
        self._note(UNPARSED, door_of(origin), origin, answer, Laps())

    async def step(self) -> None:
        """A batch is tried once. The journal is the record, and a trace can be spared."""
        if not self._waiting:
            return
        batch = list(chain.from_iterable(self._waiting.values()))
        self._waiting, self._count = {}, 0
        problem = await self._send(await asyncio.to_thread(self._encode, batch))
        self.fates["failed" if problem else "exported"] += len(batch)
        if problem and problem != self._problem:
            log.warning("traces_not_exported", cause=problem)
        self._problem = problem

    async def finish(self) -> None:
        try:
            await self.step()
        finally:
            if self._session:
                await self._session.close()

    def _note(self, op: str, way: str, origin: Origin, answer: Answer, laps: Laps) -> None:
        trace = origin.caller_trace
        if not (trace.sampled if trace and way in CALLERS_WAYS else random.random() < self._ratio):  # noqa: S311
            return
        if not self._makes_room(client_id := origin.caller.client_id):
            return
        codes, ids = [reason.code for reason in answer.reasons], (origin.trace_id, answer.decision_id, trace)
        self._waiting.setdefault(client_id, []).append(
            Traced(op, way, answer.status, codes, *ids, laps, time.perf_counter(), time.time_ns())
        )

    def _makes_room(self, client_id: str | None) -> bool:
        """In a full batch, a client with less than an even share takes a place from the one with the most."""
        if self._count < WAITING_MAX:
            self._count += 1
            return True
        self.fates["dropped"] += 1
        if (len(self._waiting.get(client_id, ())) + 1) * len(self._waiting) >= WAITING_MAX:
            return False
        max(self._waiting.values(), key=len).pop()
        return True

    def _encode(self, batch: list[Traced]) -> bytes:
        """On a thread, which also loads the protocol's classes when they are first needed."""
        return bytes(import_module("gateway.telemetry.spans").encoded(batch, self._instance_id))

    async def _send(self, body: bytes) -> str | None:
        """Says what went wrong, in words that do not quote the URL."""
        self._session = self._session or aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(SEND_SECONDS_MAX)
        )
        try:
            async with self._session.post(
                self._url, data=body, headers=self._headers, allow_redirects=False
            ) as reply:
                return None if reply.status // 100 == 2 else f"the collector answered {reply.status}"
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            return f"the collector cannot be reached ({type(error).__name__})"
