"""Turns figures into the library's metric families."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any, TypeVar

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.utils import floatToGoString

from gateway.telemetry.buckets import Buckets

Value = TypeVar("Value")
Plain = TypeVar("Plain", CounterMetricFamily, GaugeMetricFamily)


def counter(name: str, meaning: str, value: float | Mapping[Any, float], *labels: str) -> CounterMetricFamily:
    return _filled(CounterMetricFamily(f"pehra_{name}", meaning, labels=labels), value)


def gauge(name: str, meaning: str, value: float | Mapping[Any, float], *labels: str) -> GaugeMetricFamily:
    return _filled(GaugeMetricFamily(f"pehra_{name}", meaning, labels=labels), value)


def histogram(
    name: str, meaning: str, value: Buckets | Mapping[Any, Buckets], *labels: str
) -> HistogramMetricFamily:
    family = HistogramMetricFamily(f"pehra_{name}", meaning, labels=labels)
    for values, each in _series(value):
        bounds = [*map(floatToGoString, each.bounds), "+Inf"]
        family.add_metric(values, list(zip(bounds, accumulate(each.counts), strict=True)), each.total)
    return family


def _filled(family: Plain, value: float | Mapping[Any, float]) -> Plain:
    for values, figure in _series(value):
        family.add_metric(values, figure)
    return family


def _series(value: Value | Mapping[Any, Value]) -> list[tuple[tuple[str, ...], Value]]:
    """A mapping's key is one label's value, or a tuple of several."""
    if not isinstance(value, Mapping):
        return [((), value)]
    return [(key if isinstance(key, tuple) else (key,), each) for key, each in value.items()]
