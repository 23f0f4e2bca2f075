"""Traced requests as OTLP: a span for each, with a child for each stage."""

import re
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from random import randbytes

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import ScopeSpans, Span, Status

from gateway.ids import new_id
from gateway.refusals import HTTP_STATUS
from gateway.telemetry.tracer import Traced
from gateway.telemetry.ways import CALLERS_WAYS

_VERSION = version("pehra")
_is_trace_id = re.compile(r"[0-9a-f]{32}").fullmatch


def encoded(batch: Iterable[Traced], instance_id: str) -> bytes:
    request = ExportTraceServiceRequest()
    service = {"service.name": "pehra", "service.version": _VERSION, "service.instance.id": instance_id}
    resource = request.resource_spans.add(resource={"attributes": _attributes(service)})
    scope = resource.scope_spans.add(scope={"name": "pehra", "version": _VERSION})
    for traced in batch:
        _add_stages(scope, _add_request(scope, traced), traced)
    return request.SerializeToString()


def _add_request(scope: ScopeSpans, traced: Traced) -> Span:
    told = {
        "pehra.status": traced.status,
        "pehra.way": traced.way,
        "pehra.codes": ",".join(dict.fromkeys(traced.codes)),
        "pehra.trace_id": traced.trace_id,
        "pehra.decision_id": traced.decision_id,
    }
    is_awaited = traced.way in CALLERS_WAYS
    span = scope.spans.add(
        trace_id=bytes.fromhex(traced.trace_id if _is_trace_id(traced.trace_id) else new_id()),
        span_id=_span_id(),
        name=traced.op,
        kind=Span.SPAN_KIND_SERVER if is_awaited else Span.SPAN_KIND_INTERNAL,
        start_time_unix_nano=_epoch_ns(traced, traced.laps.started),
        end_time_unix_nano=traced.ended_ns,
        attributes=_attributes(told),
    )
    if caller := traced.caller_trace:
        trace_id, span_id = bytes.fromhex(caller.trace_id), bytes.fromhex(caller.span_id)
        if is_awaited:
            span.trace_id, span.parent_span_id = trace_id, span_id
        else:
            # An approved order, or a strategy's, comes long after its caller's span has ended.
            span.links.add(trace_id=trace_id, span_id=span_id)
    # A denial by policy is the gateway at work, and no error.
    if traced.status == "unknown" or any(HTTP_STATUS.get(code) == 503 for code in traced.codes):
        span.status.code = Status.STATUS_CODE_ERROR
    return span


def _add_stages(scope: ScopeSpans, request: Span, traced: Traced) -> None:
    trace_id, parent_id, began_ns = request.trace_id, request.span_id, request.start_time_unix_nano
    for stage, ended in traced.laps.ends:
        ended_ns = _epoch_ns(traced, ended)
        scope.spans.add(
            trace_id=trace_id,
            span_id=_span_id(),
            parent_span_id=parent_id,
            name=stage,
            kind=Span.SPAN_KIND_INTERNAL,
            start_time_unix_nano=began_ns,
            end_time_unix_nano=ended_ns,
        )
        began_ns = ended_ns


def _span_id() -> bytes:
    return randbytes(8)  # noqa: S311


def _epoch_ns(traced: Traced, moment: float) -> int:
    return traced.ended_ns - round((traced.ended - moment) * 1e9)


def _attributes(named: Mapping[str, str | None]) -> list[KeyValue]:
    return [KeyValue(key=name, value=AnyValue(string_value=text)) for name, text in named.items() if text]
