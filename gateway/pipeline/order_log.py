"""The log's line for an order, whichever way it came in."""

import time

import structlog

from gateway.journal.records import Origin
from gateway.pipeline.answers import Answer

log = structlog.get_logger()


def log_order(origin: Origin, answer: Answer, status: int, started: float) -> None:
    """`started` is on `time.perf_counter`."""
    log.info(
        "order",
        trace_id=origin.trace_id,
        client_id=origin.caller.client_id,
        decision_id=answer.decision_id,
        status=status,
        codes=[reason.code for reason in answer.reasons],
        took_ms=round((time.perf_counter() - started) * 1000, 1),
    )
