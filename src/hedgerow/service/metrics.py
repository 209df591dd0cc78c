"""What the service tells Prometheus."""

from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from hedgerow.protocol.messages import BanditResponse

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
ANSWERS = ("accepted", "duplicate", "conflicting", "late", "unknown", "invalid")
OUTCOMES = ("rewarded", "defaulted", "discarded")


class Metrics:
    """This server's own figures. The bandits' counts are the store's, and the same on every server."""

    def __init__(self) -> None:
        self._own = CollectorRegistry()
        ProcessCollector(registry=self._own)
        labels = ("method", "route", "status")
        self.seconds = Histogram(
            "hedgerow_request_seconds", "Time to answer.", labels, buckets=SECONDS, registry=self._own
        )
        self.shared = Histogram(
            "hedgerow_transaction_requests",
            "Requests that shared a transaction.",
            buckets=(1, 4, 16, 64, 256),
            registry=self._own,
        )

    def exposition(self, bandits: Mapping[str, BanditResponse | BaseException]) -> bytes:
        """Return the text for Prometheus. A bandit that could not be read is given as its error."""
        return generate_latest(self._own) + generate_latest(BanditCollector(bandits))


class BanditCollector:
    def __init__(self, bandits: Mapping[str, BanditResponse | BaseException]) -> None:
        self._bandits = bandits

    def collect(self) -> Iterator[Metric]:
        def counter(name: str, help: str, *labels: str) -> CounterMetricFamily:
            return CounterMetricFamily(f"hedgerow_{name}", help, labels=["bandit", *labels])

        def gauge(name: str, help: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"hedgerow_{name}", help, labels=["bandit"])

        up, pending = gauge("up", "Whether it can be read."), gauge("pending", "Decisions awaiting a reward.")
        totals = {
            "decisions": counter("decisions", "Decisions made."),
            "cancelled": counter("cancelled", "Decisions withdrawn."),
            "evicted": counter("evicted", "Decisions closed early to make room."),
        }
        outcomes = counter("outcomes", "Decisions closed, by how.", "outcome")
        rewards = counter("rewards", "Rewards received, by their answer.", "answer")
        for name, bandit in self._bandits.items():
            up.add_metric([name], isinstance(bandit, BanditResponse))
            if isinstance(bandit, BanditResponse):
                pending.add_metric([name], bandit.counts["pending"])
                for count, family in totals.items():
                    family.add_metric([name], bandit.counts[count])
                for outcome in OUTCOMES:
                    outcomes.add_metric([name, outcome], bandit.counts[outcome])
                for answer in ANSWERS:
                    count = "rewarded" if answer == "accepted" else answer
                    rewards.add_metric([name, answer], bandit.counts[count])
        yield from (up, pending, *totals.values(), outcomes, rewards)
