"""The figures at /metrics."""

from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from tacwright.core.outcomes import Verdict

_SECONDS = (0.005, 0.02, 0.1, 0.5, 2.0, 10.0, 60.0, 300.0)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "tacwright_requests",
            "Requests that have ended. Status 499 is for a client that hung up.",
            ["route", "status"],
            registry=registry,
        )
        self._latency = Histogram(
            "tacwright_request_seconds",
            "From a request's head to its reply.",
            ["route"],
            buckets=_SECONDS,
            registry=registry,
        )
        self._verdicts = Counter(
            "tacwright_verdicts", "Verdicts given.", ["work", "outcome"], registry=registry
        )
        self._work = Counter(
            "tacwright_work_seconds", "The time charged to verdicts.", ["work"], registry=registry
        )

    def gauge(self, name: str, meaning: str, read: Callable[[], float]) -> None:
        Gauge(f"tacwright_{name}", meaning, registry=self.registry).set_function(read)

    def request(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._latency.labels(route).observe(seconds)

    def verdict(self, work: str, verdict: Verdict) -> None:
        self._verdicts.labels(work, verdict.outcome.value).inc()
        self._work.labels(work).inc(max(verdict.seconds, 0.0))
