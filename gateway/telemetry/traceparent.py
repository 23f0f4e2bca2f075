"""The caller's own trace, as W3C Trace Context gives it."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from gateway.journal.records import CallerTrace, Origin

# Version 00 has exactly four fields, a later one may have more, and there will be no version ff.
_TRACEPARENT = re.compile(
    r"(?!ff)([0-9a-f]{2})-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})(-.*)?"
)


def caller_trace_in(traceparent: str) -> CallerTrace | None:
    """The standard has a faulty one ignored. It must not cost the caller an order."""
    found = _TRACEPARENT.fullmatch(traceparent.strip(" \t"))
    if found is None or (found[1] == "00" and found[5]):
        return None
    return CallerTrace(found[2], found[3], sampled=bool(int(found[4], 16) & 1))


def within_mcp_trace(origin: Origin, params: Mapping[str, object]) -> Origin:
    """A tool call's own trace outranks that of the HTTP request which carried it."""
    meta = params.get("_meta")
    given = meta.get("traceparent") if isinstance(meta, dict) else None
    trace = caller_trace_in(given) if isinstance(given, str) else None
    return replace(origin, caller_trace=trace) if trace else origin
