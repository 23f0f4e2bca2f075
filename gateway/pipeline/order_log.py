"""The log's line for an order, whichever way it came in."""

import time

from gateway.journal.records import Origin
from gateway.logs import log_plainly
from gateway.pipeline.answers import Answer


def log_order(origin: Origin, answer: Answer, status: int, started: float) -> None:
    """`started` is on `time.perf_counter`."""
    fields: dict[str, object] = {
        "trace_id": origin.trace_id,
        "client_id": origin.caller.client_id,
        "decision_id": answer.decision_id,
        "status": status,
        "codes": [reason.code for reason in answer.reasons],
        "took_ms": round((time.perf_counter() - started) * 10_000) / 10,
    }
    if origin.caller_trace:
        fields["caller_trace_id"] = origin.caller_trace.trace_id
    log_plainly("order", fields)
