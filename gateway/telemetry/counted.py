"""The metrics of what has happened."""

from collections.abc import Iterator

from prometheus_client import Metric

from gateway.logs import faults
from gateway.policy.pack import Pack
from gateway.telemetry.families import counter, histogram
from gateway.telemetry.tally import Tally


def counted(tally: Tally, pack: Pack) -> Iterator[Metric]:
    denials = dict.fromkeys((control.code for control in pack.controls), 0) | tally.denials
    yield counter("requests", "Places, modifies and cancels answered.", tally.requests, "op", "status", "way")
    yield counter("denials", "Denials, once under each code that the caller was told.", denials, "code")
    yield counter("rejections", "Requests that the broker rejected.", tally.rejections, "code")
    yield counter("refusals", "API requests refused without a decision.", tally.refusals, "code")
    yield counter("anonymous_refusals", "Requests refused for want of a valid token.", tally.anonymous)
    yield counter("requests_shed", "Requests turned away as OVERLOADED.", tally.shed)
    yield counter("faults", "Exceptions that nothing expected. The log has each.", faults.total())
    yield histogram("order_seconds", "From a parsed request to its answer.", tally.order_seconds, "status")
    yield histogram("order_stage_seconds", "Time in each stage of the path.", tally.stage_seconds, "stage")
    yield histogram("journal_insert_seconds", "Time of each insert that succeeded.", tally.insert_seconds)
    yield histogram("journal_insert_rows", "Records in each insert that succeeded.", tally.insert_rows)
    yield histogram("event_loop_lag_seconds", "How late a timer fired.", tally.lag_seconds)
