"""Prometheus metrics: this process's requests, and the state of the whole database."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.exposition import generate_latest
from prometheus_client.registry import Collector

from lassoband_schemas.errors import LassobandError
from lassoband_schemas.jobs import Kind, State
from lassoband_workers.manager import JobManager

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self, manager: JobManager) -> None:
        disable_created_metrics()
        self._registry = CollectorRegistry()
        self._requests = Counter(
            "lassoband_http_requests",
            "Requests answered.",
            ("method", "route", "status"),
            registry=self._registry,
        )
        self._seconds = Histogram(
            "lassoband_http_request_seconds",
            "Time to answer, with any wait that the caller asked for.",
            ("route",),
            buckets=_BUCKETS,
            registry=self._registry,
        )
        ProcessCollector(registry=self._registry)
        self._registry.register(_StoreCollector(manager))

    def count(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def render(self) -> bytes:
        return generate_latest(self._registry)


class _StoreCollector(Collector):
    def __init__(self, manager: JobManager) -> None:
        self._manager = manager

    def collect(self) -> Iterator[Metric]:
        figures = None
        with suppress(LassobandError):
            figures = self._manager.figures()
        yield _gauge("database_up", "Whether the database answered.", figures is not None)
        if figures is None:
            return
        jobs = GaugeMetricFamily("lassoband_jobs", "Stored jobs.", labels=("kind", "state"))
        for labels in product(get_args(Kind), get_args(State)):
            jobs.add_metric(labels, figures.jobs.get(labels, 0))
        yield jobs
        units = GaugeMetricFamily("lassoband_units", "Unfinished units of work.", labels=("state",))
        for state in ("queued", "running"):
            units.add_metric((state,), figures.units.get(state, 0))
        yield units
        yield _gauge("datasets", "Stored data sets.", figures.datasets)
        yield _gauge(
            "oldest_queued_seconds", "Age of the oldest queued job.", figures.oldest_queued_seconds
        )
        yield _gauge("workers", "This service's own worker processes.", figures.workers)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"lassoband_{name}", meaning, float(value))
