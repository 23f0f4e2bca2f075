"""Passes the program's current trace on to the gateway."""

import sys


def trace_headers() -> dict[str, str]:
    """Empty unless the program itself uses OpenTelemetry. Its baggage is never sent."""
    headers: dict[str, str] = {}
    if "opentelemetry.trace" in sys.modules:
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        TraceContextTextMapPropagator().inject(headers)
    return headers
